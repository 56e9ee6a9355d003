// A provider with canned replies. The first part of the path says how it behaves:
//   /json   /stream-EVENTS-GAP_MS   /slow-MS   /flaky
import { once } from 'node:events';
import { createServer } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';

const about = { id: 'chatcmpl-bench00000000000000000000000', created: 1_800_000_000, model: 'bench' };
const usage = { prompt_tokens: 30, completion_tokens: 90, total_tokens: 120 };
const choices = [
  { index: 0, message: { role: 'assistant', content: 'Light scatters. '.repeat(25) }, finish_reason: 'stop' },
];
const ANSWER = Buffer.from(JSON.stringify({ ...about, object: 'chat.completion', choices, usage }));
const eventOf = (delta, finish_reason) =>
  `data: ${JSON.stringify({ ...about, object: 'chat.completion.chunk', choices: [{ index: 0, delta, logprobs: null, finish_reason }] })}\n\n`;
const TOKEN = Buffer.from(eventOf({ content: ' token' }, null));
const ENDING = Buffer.from(`${eventOf({}, 'stop')}data: [DONE]\n\n`);

const json = (response) =>
  response
    .writeHead(200, { 'content-type': 'application/json', 'content-length': ANSWER.length })
    .end(ANSWER);
const refusal = (status) => (response) =>
  response.writeHead(status, { 'retry-after-ms': '5' }).end('{"error":{"message":"No."}}');

async function stream(response, events, gapMs) {
  response.writeHead(200, { 'content-type': 'text/event-stream' });
  for (let sent = 0; sent < events && !response.destroyed; sent++) {
    if (!response.write(TOKEN)) await once(response, 'drain');
    if (gapMs > 0) await sleep(gapMs);
  }
  response.end(ENDING);
}

const FAULTS = [
  refusal(429),
  refusal(503),
  refusal(400),
  (response) => response.destroy(),
  (response) => response.write(TOKEN, () => response.destroy()),
  () => {},
];

function flaky(response, isStream) {
  if (Math.random() < 0.1) return FAULTS[Math.floor(Math.random() * FAULTS.length)](response);
  return isStream ? stream(response, 5, 0) : json(response);
}

const BEHAVIOURS = { json, stream, slow: (response, ms) => sleep(ms).then(() => json(response)) };

createServer({ keepAliveTimeout: 120_000 }, (request, response) => {
  const [name, ...numbers] = request.url.split('/')[1].split('-');
  let isStream = false;
  if (name === 'flaky') {
    request.on('data', (chunk) => {
      isStream ||= chunk.includes('"stream":true');
    });
  }
  request
    .resume()
    .on('end', () =>
      name === 'flaky' ? flaky(response, isStream) : BEHAVIOURS[name](response, ...numbers.map(Number)),
    );
}).listen({ port: Number(process.argv[2]), host: '127.0.0.1', backlog: 8192 });
