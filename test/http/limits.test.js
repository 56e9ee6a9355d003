import { once } from 'node:events';
import { connect } from 'node:net';
import { text as readAll } from 'node:stream/consumers';
import { gzipSync } from 'node:zlib';
import { expect, onTestFinished, test } from 'vitest';
import { eventually } from '../support/process.js';
import { HELLO, startChain } from '../support/proxy.js';
import { answers, beginStream, chunk, completion, filler, hangs, inOrder } from '../support/upstream.js';

const PATH = '/v1/chat/completions';
const stream = { stream: true };
const limited = (limits, scripts) => startChain(scripts, { top: { limits }, route: { retry: false } });
const requestOf = (size, fields) =>
  JSON.stringify({ model: 'chat', messages: HELLO, ...fields }).padEnd(size);
const head = (framing) => `POST ${PATH} HTTP/1.1\r\nhost: localhost\r\n${framing}\r\n\r\n`;
const raw = (body) => head(`content-length: ${body.length}`) + body;

function socketTo({ url }) {
  const socket = connect(new URL(url).port, '127.0.0.1').on('error', () => {});
  onTestFinished(() => void socket.destroy());
  return socket;
}

const inFlightFallsTo = (proxy, count) =>
  eventually(async () => expect(await proxy.metric('requests_in_flight')).toBe(count));

test('max_body: one byte over is a 413, with no upstream call', async () => {
  const { proxy, a } = await limited({ max_body: 1000 }, { a: answers('hi') });
  expect((await proxy.post(PATH, requestOf(1000))).status).toBe(200);
  expect((await (await proxy.post(PATH, requestOf(1001))).json()).error.code).toBe('request_too_large');
  expect(a.calls).toHaveLength(1);
});

test.each(['content-length: 20000000', 'transfer-encoding: chunked'])(
  'max_body: a caller still sending with %s can read the 413',
  async (framing) => {
    const { proxy } = await limited({ max_body: 1000 }, { a: answers('hi') });
    const body = requestOf(20_000_000);
    const framed = framing.includes('chunked') ? `${body.length.toString(16)}\r\n${body}\r\n0\r\n\r\n` : body;
    const socket = socketTo(proxy);
    await new Promise((sent) => socket.write(head(`connection: close\r\n${framing}`) + framed, sent));
    expect(await readAll(socket)).toMatch(/^HTTP\/1.1 413.*limits\.max_body/s);
  },
);

test('max_in_flight: one call over is a 503 with retry-after, until there is room', async () => {
  const { proxy, a } = await limited({ max_in_flight: 2 }, { a: inOrder(hangs, hangs, answers('hi')) });
  const sockets = [socketTo(proxy), socketTo(proxy)];
  for (const socket of sockets) socket.write(raw(requestOf(0)));
  await eventually(() => expect(a.calls).toHaveLength(2));
  expect(await proxy.chat()).toMatchObject({ status: 503, headers: { 'retry-after': '1' } });
  expect((await fetch(`${proxy.url}/healthz`)).status).toBe(200);
  sockets[0].destroy();
  await a.calls[0].closed;
  await inFlightFallsTo(proxy, 1);
  expect((await proxy.chat()).text).toBe('hi');
});

test('pipelined calls give their places back when their socket closes', async () => {
  const { proxy, a } = await limited({}, { a: hangs });
  const socket = socketTo(proxy);
  socket.write(raw(requestOf(0)).repeat(3));
  await eventually(() => expect(a.calls).toHaveLength(3));
  socket.destroy();
  await inFlightFallsTo(proxy, 0);
});

test('max_buffered: counts bodies until their streams commit', async () => {
  const open = (call, response) => beginStream(call, response, 'hi');
  const { proxy, a } = await limited(
    { max_body: 6000, max_buffered: 10_000 },
    { a: inOrder(open, hangs, answers('hi')) },
  );
  await proxy.post(PATH, requestOf(6000, stream));
  socketTo(proxy).write(raw(requestOf(6000)));
  await eventually(() => expect(a.calls).toHaveLength(2));
  expect((await proxy.post(PATH, requestOf(4001))).status).toBe(503);
  expect((await proxy.post(PATH, requestOf(4000))).status).toBe(200);
});

const sized = (status, make, headers) => (call, response) =>
  response.writeHead(status, headers).end(make(call, call.body.size));
const error = (size) => '{"error":{"message":"Invalid value."}}'.padEnd(size);

test.each([
  [
    'max_reply',
    {},
    sized(200, (call, size) => JSON.stringify(completion(call, { content: 'hi' })).padEnd(size)),
  ],
  [
    'max_event',
    stream,
    sized(200, (call, size) => `${':'.padEnd(size - 2)}\n\n${chunk(call, { content: 'hi' }, 'stop')}`),
  ],
  [
    'max_held',
    stream,
    (call, response) =>
      response.write(`${': ping\n\n'.repeat(100)}${':'.padEnd(call.body.size - 802)}\n\n`, () =>
        setTimeout(() => response.end(chunk(call, { content: 'hi' }, 'stop')), 300),
      ),
  ],
])('%s: one byte over, and the next target gets its turn', async (limit, mode, a) => {
  const { proxy } = await limited({ [limit]: 2000 }, { a, b: answers('from b') });
  expect((await proxy.chat({ ...mode, size: 2000 })).headers['x-understudy-provider']).toBe('a');
  expect((await proxy.chat({ ...mode, size: 2001 })).text).toBe('from b');
  expect(proxy.logs.at(-1).attempts[0].detail).toContain(`limits.${limit}`);
});

test.each([
  [sized(400, (_call, size) => error(size))],
  [sized(400, (_call, size) => gzipSync(error(size)), { 'content-encoding': 'gzip' })],
])('max_error_body: the rest is not read, and the status still counts', async (a) => {
  const { proxy } = await limited({ max_error_body: 2000 }, { a });
  const reply = await proxy.chat({ size: 1_000_000 });
  expect([reply.status, reply.headers['x-understudy-failures']]).toEqual([400, 'bad_request']);
  expect(reply.raw.length).toBeLessThan(3000);
});

test('max_event: an event with no end, after the commit, ends the stream in an error', async () => {
  const a = (call, response) => beginStream(call, response, 'hi') && response.write('data: '.padEnd(5000));
  const { proxy } = await limited({ max_event: 2000 }, { a });
  expect(await proxy.chat(stream)).toMatchObject({
    text: 'hi',
    error: { message: expect.stringContaining('max_event') },
  });
});

test('body_timeout: a caller who trickles is let go', async () => {
  const { proxy } = await limited({ body_timeout: '200ms' }, { a: answers('hi') });
  const socket = socketTo(proxy).resume();
  socket.write(head('content-length: 100000'));
  const trickle = setInterval(() => socket.write(' '), 50);
  await new Promise((closed) => socket.on('close', closed));
  clearInterval(trickle);
  await inFlightFallsTo(proxy, 0);
});

test.each([[stream], [{}]])('read_timeout: a caller who never reads %j is let go', async (mode) => {
  const { proxy, a } = await limited(
    { read_timeout: '200ms' },
    { a: answers(`${filler(100_000)} `.repeat(300)) },
  );
  socketTo(proxy)
    .pause()
    .write(raw(requestOf(0, mode)));
  await eventually(() => expect(a.calls).toHaveLength(1));
  await inFlightFallsTo(proxy, 0);
});

test('a stream is framed rightly for HTTP/1.0, and behind a pipelined call', async () => {
  const { proxy } = await limited({}, { a: answers('one two') });
  const call = raw(requestOf(0, stream));
  const old = socketTo(proxy);
  old.write(call.replace('HTTP/1.1', 'HTTP/1.0'));
  expect((await readAll(old)).split('\r\n\r\n')[1]).toMatch(/^data: [^\r]*\[DONE\]\n\n$/);
  const pipelined = socketTo(proxy);
  pipelined.write(call + call.replace('host:', 'connection: close\r\nhost:'));
  expect((await readAll(pipelined)).match(/HTTP\/1.1 200|\[DONE\]/g)).toEqual([
    'HTTP/1.1 200',
    '[DONE]',
    'HTTP/1.1 200',
    '[DONE]',
  ]);
});

test("keep-alive outlasts a load balancer's 60 s", async () => {
  const { proxy } = await limited({}, { a: answers('hi') });
  const socket = socketTo(proxy);
  socket.write(raw(requestOf(0)));
  expect(String(await once(socket, 'data'))).toContain('Keep-Alive: timeout=75');
});
