// A provider with canned replies. The first part of the path says how it behaves, and the last in what dialect:
//   /json   /stream-EVENTS-GAP_MS   /tool-EVENTS   /slow-MS   /flaky   /brownout
import { once } from 'node:events';
import { createServer } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import { ANSWER, STREAMS, TOOL_CALL } from './replies.js';

const json = (response) =>
  response
    .writeHead(200, { 'content-type': 'application/json', 'content-length': ANSWER.length })
    .end(ANSWER);
const refusal = (status) => (response) =>
  response.writeHead(status, { 'retry-after-ms': '5' }).end('{"error":{"message":"No."}}');
const piecesFor = ({ req }) => STREAMS[req.url.split(/[/:]/).at(-1)];

async function stream(response, events, gapMs, [start, token, ending] = piecesFor(response)) {
  response.writeHead(200, { 'content-type': 'text/event-stream' }).write(start);
  for (let sent = 0; sent < events && !response.destroyed; sent++) {
    if (!response.write(token)) await once(response, 'drain');
    if (gapMs > 0) await sleep(gapMs);
  }
  response.end(ending);
}

const FAULTS = [
  refusal(429),
  refusal(503),
  refusal(400),
  (response) => response.destroy(),
  (response) => response.write(Buffer.concat(piecesFor(response).slice(0, 2)), () => response.destroy()),
  () => {},
];

function flaky(response, isStream) {
  if (Math.random() < 0.1) return FAULTS[Math.floor(Math.random() * FAULTS.length)](response);
  return isStream ? stream(response, 5, 0) : json(response);
}

const BEHAVIOURS = {
  json,
  stream,
  flaky,
  tool: (response, events) => stream(response, events, 0, TOOL_CALL),
  slow: (response, ms) => sleep(ms).then(() => json(response)),
  /** Slow for 4 s in every 12. */
  brownout: (response, isStream) =>
    sleep(Date.now() % 12_000 < 4000 ? 150 : 0).then(() => flaky(response, isStream)),
};

createServer({ keepAliveTimeout: 120_000 }, (request, response) => {
  const [name, ...numbers] = request.url.split('/')[1].split('-');
  const given = numbers.map(Number);
  if (name === 'flaky' || name === 'brownout') {
    request.on('data', (chunk) => {
      given[0] ||= chunk.includes('"stream":true');
    });
  }
  request.resume().on('end', () => BEHAVIOURS[name](response, ...given));
}).listen({ port: Number(process.argv[2]), host: '127.0.0.1', backlog: 8192 });
