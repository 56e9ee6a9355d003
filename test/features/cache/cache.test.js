import { describe, expect, test } from 'vitest';
import { eventually } from '../../support/process.js';
import { HELLO, startChain } from '../../support/proxy.js';
import { goesOn } from '../../support/rest.js';
import {
  answers,
  breaksAfter,
  filler,
  inOrder,
  isDown,
  refuses,
  sendJson,
  sse,
} from '../../support/upstream.js';
import { asking, numbered, requestsIn, skippingClock, verdictOf } from './support.js';

const cached = (scripts, { route, ...rest } = {}) =>
  startChain(scripts, { route: { cache: { ttl: '5m' }, retry: { attempts: 1 }, ...route }, ...rest });

describe.each([false, true])('with stream: %s', (stream) => {
  test('repeats the very bytes until the ttl, and says who made them and when', async () => {
    const clock = skippingClock();
    const { proxy, a } = await cached({ a: numbered }, { options: { clock } });
    const first = await proxy.chat({ stream });
    clock.skip(100_000);
    const second = await proxy.chat({ stream });
    expect(first.headers).toMatchObject({ 'x-understudy-cache': 'miss', 'x-understudy-attempts': '1' });
    expect(second.raw).toBe(first.raw);
    expect(second.headers).toMatchObject({
      'content-type': first.headers['content-type'],
      'x-understudy-cache': 'hit',
      'x-understudy-attempts': '0',
      'x-understudy-provider': 'a',
      'x-understudy-model': 'a-model',
      age: expect.stringMatching(/^10\d$/),
    });
    expect(requestsIn(proxy)[1]).toMatchObject({ cache: 'hit', outcome: 'success', attempts: [] });
    clock.skip(200_000);
    expect((await proxy.chat({ stream })).text).toBe('Answer number 2.');
    expect(a.calls).toHaveLength(2);
    expect(await proxy.metric('cache_requests_total', { route: 'chat', result: 'hit' })).toBe(1);
    expect(await proxy.metric('cache_requests_total', { route: 'chat', result: 'miss' })).toBe(2);
  });

  test.each(['length', 'content_filter'])('does not store an answer that ended in %s', async (finish) => {
    const { proxy, a } = await cached({ a: answers('Half of', { finish }) });
    await proxy.chat({ stream });
    expect((await proxy.chat({ stream })).finish).toBe(finish);
    expect(a.calls).toHaveLength(2);
  });

  test('stores an answer that only talks of finish reasons', async () => {
    const { proxy } = await cached({ a: answers('{"finish_reason":"length"}') });
    await proxy.chat({ stream });
    expect(verdictOf(await proxy.chat({ stream }))).toBe('hit');
  });

  test('serves an expired answer when every target fails, for as long as allowed', async () => {
    const clock = skippingClock();
    const settings = { route: { stale_if_error: '1h' }, options: { clock } };
    const { proxy } = await cached({ a: inOrder(numbered, isDown), b: isDown }, settings);
    const first = await proxy.chat({ stream });
    clock.skip(600_000);
    const stale = await proxy.chat({ stream });
    expect(stale.raw).toBe(first.raw);
    expect(stale.headers).toMatchObject({
      'x-understudy-cache': 'stale',
      'x-understudy-provider': 'a',
      'x-understudy-failures': 'overloaded,overloaded',
    });
    expect(requestsIn(proxy)[1]).toMatchObject({ cache: 'stale', outcome: 'success', attempts: [{}, {}] });
    expect((await proxy.chat({ stream }, { headers: { 'cache-control': 'no-cache' } })).status).toBe(503);
    clock.skip(3_600_000);
    const late = await proxy.chat({ stream });
    expect([late.status, verdictOf(late)]).toEqual([503, 'miss']);
  });

  test('passes on an answer that is too large to store', async () => {
    const text = filler(20_000);
    const { proxy, a } = await cached({ a: answers(text) }, { top: { limits: { max_cache: '64KB' } } });
    for (const _ of [1, 2]) expect((await proxy.chat({ stream })).text).toBe(text);
    expect(a.calls).toHaveLength(2);
    expect(await proxy.metric('cache_bytes')).toBe(0);
  });
});

describe('a stale answer', () => {
  async function expired(then, route) {
    const clock = skippingClock();
    const settings = { route: { stale_if_error: '1h', ...route }, options: { clock } };
    const { proxy } = await cached({ a: inOrder(numbered, then) }, settings);
    await proxy.chat({ stream: true });
    clock.skip(600_000);
    return proxy.chat({ stream: true });
  }

  test('gives way to a new one', async () => {
    const reply = await expired(numbered);
    expect([reply.text, verdictOf(reply)]).toEqual(['Answer number 2.', 'miss']);
  });

  test("does not hide a caller's mistake", async () => {
    expect((await expired(refuses(400, 'That makes no sense.'))).status).toBe(400);
  });

  test('is not added to a stream that broke', async () => {
    expect(await expired(breaksAfter('Half'))).toMatchObject({ text: 'Half', error: { code: 'connection' } });
  });

  test('may follow a heartbeat', async () => {
    const slowly = (call, response) => setTimeout(isDown, 300, call, response);
    const reply = await expired(slowly, { heartbeat: '20ms' });
    expect(reply.raw).toMatch(/^: keep-alive/);
    expect(reply).toMatchObject({ text: 'Answer number 1.', error: undefined });
    expect(verdictOf(reply)).not.toBe('miss');
  });
});

describe('the key', () => {
  const body = (fields) => `{"model":"chat","messages":[{"role":"user","content":"a b"}]${fields}}`;
  const verdict = async (proxy, text, headers) => {
    const response = await proxy.post('/v1/chat/completions', text, { headers });
    await response.text();
    return response.headers.get('x-understudy-cache');
  };

  test('ignores spacing, the order of top-level fields, and tracing headers', async () => {
    const { proxy } = await cached({ a: numbered });
    await verdict(proxy, body(''));
    const same = '{ "messages": [ {"role": "user",\n"content": "a b"} ], "stream": false, "model": "chat" }';
    expect(await verdict(proxy, same, { traceparent: '00-1-2-01' })).toBe('hit');
  });

  test('tells apart whatever could change the answer', async () => {
    const { proxy } = await cached({ a: numbered }, { providers: { a: { forward_headers: ['x-tenant'] } } });
    const requests = [
      [body('')],
      [body('').replace('a b', 'ab')],
      [body(',"stream":true')],
      [body(',"seed":9007199254740992')],
      [body(',"seed":9007199254740993')],
      [body(',"response_format":{"properties":{"1":{},"2":{}}}')],
      [body(',"response_format":{"properties":{"2":{},"1":{}}}')],
      ...['x-tenant', 'anthropic-beta', 'x-understudy-pin', 'authorization', 'x-api-key'].map((name, at) => [
        body(''),
        { [name]: String(at) },
      ]),
    ];
    for (const wanted of ['miss', 'hit'])
      for (const request of requests) expect(await verdict(proxy, ...request), request[0]).toBe(wanted);
  });

  test('keeps clients apart', async () => {
    const clients = { web: { key: 'web-key-0123456789' }, app: { key: 'app-key-0123456789' } };
    const { proxy } = await cached({ a: numbered }, { top: { clients } });
    const as = (name) => verdict(proxy, body(''), { authorization: `Bearer ${clients[name].key}` });
    expect([await as('web'), await as('app'), await as('web')]).toEqual(['miss', 'miss', 'hit']);
  });

  test('outlives a reload, unless that changes the route', async () => {
    const { proxy, config } = await cached({ a: numbered });
    await proxy.chat();
    config.providers.a.keys = ['sk-rotated-0123456789'];
    await proxy.reload({ ...config, limits: { max_cache: '1MB' } });
    expect(verdictOf(await proxy.chat())).toBe('hit');
    config.routes.chat.targets[0].system_prompt = 'Be brief.';
    await proxy.reload(config);
    expect(verdictOf(await proxy.chat())).toBe('miss');
  });
});

test('no-cache replaces what is stored, and no-store leaves it alone', async () => {
  const { proxy } = await cached({ a: numbered });
  const say = async (value) => (await proxy.chat({}, { headers: { 'cache-control': value } })).text.at(-2);
  const said = [];
  for (const value of ['no-store', '', '', 'private, No-Cache', '', 'no-store', ''])
    said.push(await say(value));
  expect(said.join('')).toBe('1223343');
  expect(await proxy.metric('cache_requests_total', { result: 'bypass' })).toBe(2);
});

test('stores neither a failure nor a broken stream', async () => {
  const { proxy } = await cached({ a: inOrder(isDown, breaksAfter('Half'), numbered) });
  for (const _ of [1, 2]) expect((await proxy.chat({ stream: true })).error).toBeDefined();
  expect((await proxy.chat({ stream: true })).text).toBe('Answer number 3.');
});

test('stays under max_cache by forgetting the least recently used', async () => {
  const { proxy } = await cached({ a: answers('x'.repeat(800)) }, { top: { limits: { max_cache: '16KB' } } });
  for (let n = 0; n < 12; n++)
    for (const question of ['favourite', `q${n}`]) await proxy.chat(asking(question));
  expect(await proxy.metric('cache_bytes')).toSatisfy((bytes) => bytes > 8000 && bytes <= 16 * 1024);
  expect(verdictOf(await proxy.chat(asking('favourite')))).toBe('hit');
  expect(verdictOf(await proxy.chat(asking('q0')))).toBe('miss');
});

test('the SDK reads a replayed stream, with its usage', async () => {
  const { proxy, a } = await cached({ a: numbered });
  const request = { model: 'chat', messages: HELLO, stream_options: { include_usage: true } };
  const ask = () => proxy.openai.chat.completions.stream(request).finalChatCompletion();
  const first = await ask();
  expect(await ask()).toEqual(first);
  expect([first.usage.total_tokens, a.calls.length]).toEqual([20, 1]);
});

test('a route with no cache is left alone', async () => {
  const { proxy, config } = await cached({ a: numbered });
  await proxy.reload({ ...config, routes: { ...config.routes, plain: ['a/a-model'] } });
  await proxy.chat({ model: 'plain' });
  const reply = await proxy.chat({ model: 'plain' });
  expect([reply.text, verdictOf(reply)]).toEqual(['Answer number 2.', undefined]);
  await eventually(() => expect(requestsIn(proxy)[1]).not.toHaveProperty('cache'));
});

test.each([
  [{}, 'completed', 1],
  [{ stream: true }, 'completed', 1],
  [{ tools: [{ type: 'function', name: 'f' }] }, 'completed', 1],
  [{}, 'incomplete', 2],
  [{ stream: true }, 'incomplete', 2],
  [{ background: true }, 'queued', 2],
  [{ conversation: 'conv_1' }, 'completed', 2],
  [{ previous_response_id: 'resp_0' }, 'completed', 2],
  [{ tools: [{ type: 'mcp' }] }, 'completed', 2],
])('two Responses calls with %j that end %s make %i upstream', async (fields, status, calls) => {
  const script = ({ body }, reply) => {
    const said = { type: 'message', role: 'assistant', content: [{ type: 'output_text', text: 'Hi.' }] };
    const response = { id: 'resp_1', status, output: [said] };
    if (!body.stream) return sendJson(reply, 200, response);
    reply
      .writeHead(200, { 'content-type': 'text/event-stream' })
      .end(sse({ type: `response.${status}`, response }));
  };
  const { proxy, a } = await cached({ a: script });
  for (const _ of [1, 2]) {
    const response = await proxy.post('/v1/responses', { model: 'chat', input: 'Hello', ...fields });
    expect(await response.text()).toContain('resp_1');
  }
  expect(a.calls).toHaveLength(calls);
});

test.each([false, true])('stores an answer that a rescue completed (stream: %s)', async (stream) => {
  const a = inOrder(answers('The first half, ', { finish: 'length' }), goesOn('and the second.'));
  const { proxy } = await cached({ a }, { route: { continuation: 1 } });
  await proxy.chat({ stream });
  const reply = await proxy.chat({ stream });
  expect([reply.text, verdictOf(reply)]).toEqual(['The first half, and the second.', 'hit']);
});

test('stores embeddings', async () => {
  const { proxy, a } = await cached({
    a: (_call, reply) => sendJson(reply, 200, { data: [{ embedding: [1] }] }),
  });
  for (const input of ['one', 'two', 'one'])
    await (await proxy.post('/v1/embeddings', { model: 'chat', input })).text();
  expect(a.calls.map(({ body }) => body.input)).toEqual(['one', 'two']);
});

test('the metrics and the status page follow a reload that moves the cache to another route', async () => {
  const { proxy, config } = await cached({ a: numbered });
  await proxy.reload({ ...config, routes: { chat: ['a/a-model'], faq: config.routes.chat } });
  const read = async (path) => (await fetch(proxy.url + path)).text();
  expect(await read('/metrics')).toContain('cache_requests_total{route="faq",result="hit"} 0');
  const { rows } = JSON.parse(await read('/status.json')).panels.find(({ title }) => title === 'Cache');
  expect(rows.map(({ label }) => label)).toEqual(['Memory', 'faq']);
});
