import { once } from 'node:events';
import { request } from 'node:http';
import { text } from 'node:stream/consumers';
import { expect, test } from 'vitest';
import { eventually } from '../../support/process.js';
import { HELLO, readReply, startChain } from '../../support/proxy.js';
import { chunk, DONE, filler, hangs, inOrder, isDown } from '../../support/upstream.js';
import { gated, numbered, requestsIn, verdictOf } from './support.js';

const STREAM = { model: 'chat', messages: HELLO, stream: true };

const cached = (a, top) => startChain({ a }, { route: { cache: {}, retry: { attempts: 1 } }, top });
/** Resolves once the stream has begun. */
const begin = (proxy, signal) => proxy.post('/v1/chat/completions', STREAM, { signal });
const hasCallers = (proxy, count) =>
  eventually(async () => expect(await proxy.metric('requests_in_flight')).toBe(count));

test('identical calls make one attempt, which is counted once', async () => {
  const { script, open } = gated();
  const { proxy, a } = await cached(script);
  const pending = Promise.all(Array.from({ length: 8 }, () => proxy.chat()));
  await hasCallers(proxy, 8);
  open();
  const replies = await pending;
  expect(replies.map(({ text }) => text)).toEqual(Array(8).fill('One two.'));
  expect(replies.map(verdictOf).sort()).toEqual([...Array(7).fill('hit'), 'miss']);
  expect(replies.map(({ headers }) => headers['x-understudy-model'])).toEqual(Array(8).fill('a-model'));
  expect(a.calls).toHaveLength(1);
  expect(requestsIn(proxy).flatMap(({ attempts }) => attempts)).toHaveLength(1);
  expect(await proxy.metric('requests_total', { outcome: 'success' })).toBe(8);
});

test('a late caller gets the stream so far and then the rest, though the first has left', async () => {
  const { script, open } = gated();
  const { proxy, a } = await cached(script);
  const first = new AbortController();
  await begin(proxy, first.signal);
  const late = await begin(proxy);
  first.abort();
  await hasCallers(proxy, 1);
  open();
  expect(await readReply(late)).toMatchObject({ text: 'One two.', finish: 'stop' });
  expect(requestsIn(proxy)).toEqual(
    expect.arrayContaining([
      expect.objectContaining({
        outcome: 'cancelled',
        attempts: [expect.objectContaining({ result: 'ok' })],
      }),
      expect.objectContaining({ outcome: 'success', attempts: [] }),
    ]),
  );
  expect(verdictOf(await proxy.chat(STREAM))).toBe('hit');
  expect(a.calls).toHaveLength(1);
  expect(await proxy.metric('cache_requests_total', { result: 'merged' })).toBe(1);
});

test('the last to leave stops the provider, and the next call starts afresh', async () => {
  const { proxy, a } = await cached(inOrder(gated().script, numbered));
  const callers = new AbortController();
  await begin(proxy, callers.signal);
  await begin(proxy, callers.signal);
  callers.abort();
  await a.calls[0].closed;
  expect((await proxy.chat(STREAM)).text).toBe('Answer number 2.');
  expect(await proxy.metric('requests_total', { outcome: 'cancelled' })).toBe(2);
});

test('an error response reaches every caller', async () => {
  const { script, open } = gated(isDown);
  const { proxy, a } = await cached(script);
  const pending = Promise.all([proxy.chat(), proxy.chat()]);
  await hasCallers(proxy, 2);
  open();
  for (const reply of await pending) expect([reply.status, verdictOf(reply)]).toEqual([503, 'miss']);
  expect(a.calls).toHaveLength(1);
});

test('a break reaches every stream', async () => {
  const { script, open } = gated((_call, response) => response.destroy());
  const { proxy } = await cached(script);
  const streams = [await begin(proxy), await begin(proxy)];
  open();
  for (const reply of await Promise.all(streams.map(readReply)))
    expect(reply).toMatchObject({ text: 'One ', error: { code: 'connection' } });
  expect(await proxy.metric('requests_total', { outcome: 'failed' })).toBe(2);
});

test('shutting down tells every caller, and reports the attempt', async () => {
  const { proxy } = await cached(gated().script);
  const streams = [await begin(proxy), await begin(proxy)];
  const [, ...replies] = await Promise.all([proxy.close(), ...streams.map(readReply)]);
  expect(replies.map(({ error }) => error.code)).toEqual(['shutting_down', 'shutting_down']);
  expect(requestsIn(proxy).flatMap(({ attempts }) => attempts)).toHaveLength(1);
});

test('no-cache does not wait for a call in flight', async () => {
  const { proxy, a } = await cached(inOrder(hangs, numbered));
  const waiting = proxy.chat();
  await eventually(() => expect(a.calls).toHaveLength(1));
  expect((await proxy.chat({}, { headers: { 'cache-control': 'no-cache' } })).text).toBe('Answer number 2.');
  a.stop();
  await waiting;
});

test('a stream that has outgrown its buffer takes no more callers', async () => {
  const { script, open } = gated();
  const { proxy, a } = await cached(script, { limits: { max_cache: '1KB' } });
  const streams = [await begin(proxy), await begin(proxy)];
  open();
  for (const stream of streams) expect((await readReply(stream)).text).toBe('One two.');
  expect(a.calls).toHaveLength(2);
});

test('a caller who stops reading holds no one up, and is told that its answer is incomplete', async () => {
  const { script, open } = gated(async (call, response) => {
    const event = chunk(call, { content: filler(100_000) });
    for (let n = 0; n < 200; n++) if (!response.write(event)) await once(response, 'drain');
    response.end(chunk(call, {}, 'stop') + DONE);
  });
  const { proxy, a } = await cached(script);
  const sent = request(`${proxy.url}/v1/chat/completions`, { method: 'POST' }).end(JSON.stringify(STREAM));
  const [stalled] = await once(sent, 'response');
  const reading = await begin(proxy);
  open();
  const reply = await readReply(reading);
  expect([reply.text.length, reply.finish, a.calls.length]).toEqual([20_000_004, 'stop', 1]);
  let received = '';
  await once(
    stalled.on('data', (piece) => (received += piece)),
    'error',
  );
  expect(received.slice(-300)).toContain('slow_reader');
});

test('a lone caller who stops reading slows the provider, and loses nothing', async () => {
  let events = 0;
  const { script, open } = gated(async (call, response) => {
    const event = chunk(call, { content: filler(100_000) });
    for (; events < 400; events++) if (!response.write(event)) await once(response, 'drain');
    response.end(chunk(call, {}, 'stop') + DONE);
  });
  const { proxy } = await cached(script);
  const sent = request(`${proxy.url}/v1/chat/completions`, { method: 'POST' }).end(JSON.stringify(STREAM));
  const [stalled] = await once(sent, 'response');
  open();
  // The provider and the proxy share this event loop, so each scrape gives a flowing stream its turns.
  for (let before; before !== events; ) {
    before = events;
    for (let n = 0; n < 10; n++) await proxy.metric('requests_in_flight');
  }
  expect(events).toBeLessThan(400);
  const whole = await text(stalled);
  expect([whole.length > 40_000_000, whole.slice(-DONE.length)]).toEqual([true, DONE]);
});
