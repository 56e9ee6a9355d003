// Plays a quarter of an hour with an outage in it through the built proxy, on a fast clock, and photographs the page.
// Usage: node test/features/status/screenshot.js CHROMIUM FOLDER
import { once } from 'node:events';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { pino } from 'pino';
import { createProxy } from '../../../dist/src/index.js';
import { launch } from './browser.js';

const [chromium, folder] = process.argv.slice(2);
const STEPS = 90;
const VIEWS = {
  light: { viewport: { width: 1080, height: 800 }, colorScheme: 'light' },
  dark: { viewport: { width: 1080, height: 800 }, colorScheme: 'dark' },
  phone: { viewport: { width: 375, height: 800 }, colorScheme: 'light' },
};

let step = 0;
let calls = 0;
let sent = 0;
let skewMs = -STEPS * 10_000;

function faultOf(model, key) {
  if (step > 52 && key.endsWith('unpaid'))
    return [429, 'You exceeded your current quota.', 'insufficient_quota'];
  const isOut = step >= 70 || (step >= 60 && calls % 3 === 0) || (step >= 24 && step < 28 && calls % 4 === 0);
  if (model === 'gpt-5.5' && isOut) return [503, 'The engine is currently overloaded.'];
  if (model.startsWith('mistral') && step === 72 && calls % 8 !== 0) return [500, 'Internal server error.'];
  if (model.startsWith('openai/') && step === 72)
    return [404, 'The model does not exist.', 'model_not_found'];
  if (model === 'gpt-5.4-mini' && step === STEPS - 1 && key.endsWith('two'))
    return [429, 'Rate limit reached. Please try again in 42s.'];
}

const upstream = createServer(async (request, response) => {
  const { model } = await json(request);
  calls++;
  const [status = 200, message, code] = faultOf(model, request.headers.authorization ?? '') ?? [];
  skewMs += (status === 200 ? 420 : 90) + ((calls * 37) % 110);
  const choices = [{ index: 0, message: { role: 'assistant', content: 'Hi.' }, finish_reason: 'stop' }];
  response.writeHead(status, { 'content-type': 'application/json' });
  response.end(JSON.stringify(message ? { error: { message, code } } : { choices }));
});
await once(upstream.listen(0, '127.0.0.1'), 'listening');

const provider = (...names) => ({
  type: 'openai',
  base_url: `http://127.0.0.1:${upstream.address().port}/v1`,
  keys: names.map((name) => `sk-example-key-${name}`),
});
const clock = () => Date.now() + skewMs;
const proxy = await createProxy(
  {
    providers: { openai: provider('one', 'two', 'unpaid'), mistral: provider('m'), groq: provider('g', 'h') },
    defaults: { retry: { base_delay: '4ms', patience: '200ms' } },
    routes: {
      'gpt-*': ['openai/gpt-*', 'mistral/mistral-large-latest', 'groq/openai/gpt-oss-120b'],
      fast: ['openai/gpt-5.4-mini', 'groq/openai/gpt-oss-20b'],
    },
  },
  { clock, env: {}, log: pino({ level: 'silent' }) },
);
const url = await proxy.listen({ port: 0 });

const ask = async (model) => {
  const body = JSON.stringify({ model, messages: [{ role: 'user', content: `Request ${calls}` }] });
  const headers = { authorization: `Bearer caller-${++sent % 5}` };
  await (await fetch(`${url}/v1/chat/completions`, { method: 'POST', headers, body })).arrayBuffer();
};
for (; step < STEPS; step++) {
  skewMs += 10_000 - (clock() % 10_000);
  for (let request = 0; request < 12; request++) await ask(request % 3 === 2 ? 'gpt-5.5' : 'fast');
}

const browser = await launch(chromium);
for (const [name, view] of Object.entries(VIEWS)) {
  const page = await browser.newPage(view);
  await page.goto(`${url}/status`);
  await page.locator('summary', { hasText: 'rate limit' }).first().click();
  await page.mouse.move(0, 0);
  await page.screenshot({ path: join(folder, `${name}.png`), fullPage: true });
}
await browser.close();
await proxy.close();
upstream.close();
