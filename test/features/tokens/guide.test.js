// Follows docs/guides/customers.md, with its own config, code and command.
import { execFileSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import OpenAI from 'openai';
import { expect, it } from 'vitest';
import { run } from '../../cli/support.js';
import { CLI, eventually, scratchFolder, startServing } from '../../support/process.js';
import { HELLO } from '../../support/proxy.js';
import { answers, startUpstream } from '../../support/upstream.js';
import { inTurn, limitsOf, SECRET, sign } from './support.js';

const GUIDE = readFileSync('docs/guides/customers.md', 'utf8');
const block = (language) => GUIDE.split(`\`\`\`${language}\n`)[1].split('```')[0];
const node = (args, options) => execFileSync(process.execPath, args, { encoding: 'utf8', ...options }).trim();

it('takes a product from sign-up to a capped customer', async () => {
  // At the small model's list price, an answer costs between half a dollar and a dollar.
  const usage = { prompt_tokens: 0, completion_tokens: 150_000 };
  const upstream = await startUpstream(answers('Hi', { usage }));
  const cwd = scratchFolder();
  const env = { TOKEN_SECRET: node([CLI, 'key'], { stdio: 'pipe' }).match(/sk-\w+/)[0] };
  const config = `${block('yaml')}providers:\n  openai: { base_url: "${upstream.url}", keys: [sk-a-0123456789] }\n`;
  writeFileSync(join(cwd, 'understudy.yaml'), config);
  const start = () => startServing(undefined, { cwd, env, args: ['--watch'] });
  let proxy = await start();
  const ask = (apiKey, model = 'small') =>
    new OpenAI({ baseURL: `${proxy.url}/v1`, apiKey, maxRetries: 0 }).chat.completions
      .create({ model, messages: HELLO })
      .then(
        () => ({ status: 200 }),
        (error) => error,
      );
  const signUp = (name) =>
    node(['--input-type=module', '-e', `${block('js')}console.log(await keyFor('${name}'))`], { env });

  const ann = signUp('ann');
  expect(await ask(ann)).toEqual({ status: 200 });
  expect((await ask(ann, 'large')).message).toBe('403 This signed token may not use the route "large".');
  const shown = JSON.parse(block('json'), (name, value) =>
    /^used$|_at$/.test(name) ? expect.any(value.constructor) : value,
  );
  expect(await limitsOf(proxy, ann)).toEqual(shown);
  expect(await inTurn(2, () => ask(ann))).toEqual([200, 429]);

  proxy.child.kill('SIGTERM');
  await proxy.exited;
  proxy = await start();
  const byHand = node([CLI, ...block('sh').trim().split(' ').slice(1)], { cwd, env });
  expect(await limitsOf(proxy, byHand)).toEqual(shown);
  expect(await ask(byHand)).toMatchObject({ status: 429, code: 'budget_exceeded', param: 'user' });
  const bob = signUp('bob');
  expect((await ask(bob)).status).toBe(200);

  const upgraded = await sign('ann', {}, Buffer.from(env.TOKEN_SECRET));
  expect((await ask(upgraded)).status).toBe(200);
  writeFileSync(proxy.file, config.replace('blocked: []', 'blocked: [bob]'));
  await eventually(() => expect(proxy.output()).toContain('config reloaded'));
  expect(await ask(bob)).toMatchObject({ status: 403, code: 'user_blocked' });
  await eventually(() =>
    expect(node([CLI, 'usage', '--by', 'user', '--csv'], { cwd, env })).toMatch(/^ann,3,/m),
  );
}, 90_000);

it.each([
  [['--sign', 'ann'], /Choose one with --client/],
  [['--sign', 'ann', '--client', 'one', '--routes', 'large'], /may not use the route "large"/],
  [['--sign', 'ann', '--client', 'one', '--budget', '5'], /such as 5\/month/],
  [['--budget', '5/month'], /Add --sign/],
])('`understudy key` refuses %j', (args, message) => {
  const config = {
    routes: { small: ['openai/a'], large: ['openai/b'] },
    clients: { one: { jwt: { secret: SECRET }, routes: ['small'] }, two: { jwt: { secret: `${SECRET}-2` } } },
  };
  expect(run(['key', ...args], { 'understudy.yaml': JSON.stringify(config) })).toMatchObject({
    status: 1,
    stderr: expect.stringMatching(message),
  });
});
