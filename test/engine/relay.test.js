import { EventEmitter, once } from 'node:events';
import { request } from 'node:http';
import { brotliCompressSync, gzipSync } from 'node:zlib';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { Limiter } from '../../src/state/limiter.js';
import { eventually } from '../support/process.js';
import { HELLO, readBody, readReply, startChain } from '../support/proxy.js';
import {
  answers,
  beginStream,
  breaksAfter,
  chunk,
  completion,
  DONE,
  filler,
  hangs,
  inOrder,
  isDown,
  refuses,
  sendJson,
  sse,
  throttles,
  USAGE,
} from '../support/upstream.js';

const stream = { stream: true };
const backup = answers('from b');
const sends = (type, make, headers) => (call, response) =>
  response.writeHead(200, { 'content-type': type, ...headers }).end(make(call));
const streams = (make, headers) => sends('text/event-stream', make, headers);

describe('when nothing fails', () => {
  test('a request and its reply pass byte for byte, but for the model', async () => {
    const reply = '{ "choices":[{"message":{"content":"é"},"finish_reason":"stop"}], "n":1.50 }';
    const { proxy, a } = await startChain({ a: sends('application/json', () => reply) });
    const text =
      '{"seed":12345678901234567890, "model":"chat","messages":[{"role":"user","content":"\\u00e9"}]}';
    expect(await (await proxy.post('/v1/chat/completions', text)).text()).toBe(reply);
    expect(a.calls[0].text).toBe(text.replace('"chat"', '"a-model"'));
  });

  test.each([[{}], [{ resume: true }], [{ continuation: 1 }]])(
    'a stream passes byte for byte, with %j',
    async (route) => {
      const events = (call) =>
        `: hi\n\n${chunk(call, { role: 'assistant' })}${chunk(call, { content: '界' })}: ping\r\n\r\n${chunk(call, { content: '!' }, 'stop')}${sse({ choices: [], usage: {} })}${DONE}`;
      const { proxy, a } = await startChain({ a: streams(events) }, { route });
      expect((await proxy.chat({ ...stream, stream_options: { include_usage: true } })).raw).toBe(
        events(a.calls[0]),
      );
    },
  );

  test('one connection serves call after call', async () => {
    const { proxy, a } = await startChain({ a: answers('hi') });
    let connections = 0;
    a.server.on('connection', () => connections++);
    for (let call = 0; call < 10; call++) {
      await proxy.chat({ stream: call % 2 === 0 });
      await a.calls[call].closed;
    }
    expect(connections).toBeLessThanOrEqual(2);
  });

  test('a large request for a stream arrives whole, with its length', async () => {
    const { proxy, a } = await startChain({ a: inOrder(isDown, answers('hi')) });
    const messages = [{ role: 'user', content: 'long '.repeat(50_000) }];
    expect((await proxy.chat({ stream: true, messages })).text).toBe('hi');
    expect(a.calls[1].body.messages).toEqual(messages);
    expect(a.calls[1].headers['content-length']).toBe(String(a.calls[1].text.length));
  });

  test('only listed headers go upstream', async () => {
    const { proxy, a } = await startChain(
      { a: answers('hi') },
      { route: { forward_headers: ['X-Team'] }, providers: { a: { headers: { 'X-Fixed': '1' } } } },
    );
    const headers = {
      authorization: 'Bearer mine',
      cookie: 'c=1',
      'openai-organization': 'o',
      'x-other': '1',
      'x-team': 't',
      traceparent: 'p',
    };
    await proxy.chat({}, { headers });
    expect(a.calls[0].headers).toMatchObject({
      authorization: 'Bearer sk-a-0123456789',
      'x-team': 't',
      traceparent: 'p',
      'x-fixed': '1',
    });
    expect(Object.keys(a.calls[0].headers).join()).not.toMatch(/cookie|organization|x-other/);
  });

  test('stream_usage asks for usage, and shows it only to a caller who asked too', async () => {
    const { proxy } = await startChain({ a: answers('hi') }, { providers: { a: { stream_usage: true } } });
    expect((await proxy.chat(stream)).raw).not.toContain('usage');
    expect(await proxy.metric('tokens_total')).toBe(20);
    expect((await proxy.chat({ ...stream, stream_options: { include_usage: true } })).raw).toContain(
      '"total_tokens":20',
    );
  });

  test.each([
    ['gzip', gzipSync],
    ['br', brotliCompressSync],
  ])('a reply in %s that nobody asked for is decoded', async (encoding, compress) => {
    const body = (call) =>
      compress(
        call.body.stream
          ? chunk(call, { content: 'hi' }, 'stop') + DONE
          : JSON.stringify(completion(call, { content: 'hi' })),
      );
    const { proxy } = await startChain({ a: streams(body, { 'content-encoding': encoding }) });
    expect([(await proxy.chat()).text, (await proxy.chat(stream)).text]).toEqual(['hi', 'hi']);
  });

  test('stream_usage hides a usage chunk that has an empty choice too', async () => {
    const counted = sse({ choices: [{ index: 0, delta: { content: '' } }], usage: USAGE });
    const a = streams((call) => chunk(call, { content: 'hi' }, 'stop') + counted + DONE);
    const { proxy } = await startChain({ a }, { providers: { a: { stream_usage: true } } });
    expect((await proxy.chat(stream)).raw).not.toContain('usage');
    expect(await proxy.metric('tokens_total')).toBe(20);
  });

  test('a reply that starts with a byte order mark is an answer', async () => {
    const a = sends(
      'application/json',
      (call) => `\ufeff${JSON.stringify(completion(call, { content: 'hi' }))}`,
    );
    expect((await (await startChain({ a })).proxy.chat()).text).toBe('hi');
  });

  test('a server that ignores `stream` still gives the SDK a stream', async () => {
    const tool_calls = [{ id: 'c', type: 'function', function: { name: 'f', arguments: '{}' } }];
    const { proxy } = await startChain({
      a: (call, response) => sendJson(response, 200, completion(call, { content: 'hi', tool_calls })),
    });
    const message = await proxy.openai.chat.completions
      .stream({ model: 'chat', messages: HELLO })
      .finalMessage();
    expect(message).toMatchObject({ content: 'hi', tool_calls });
  });
});

describe('before the commit, a failure is invisible', () => {
  const json = (make) => sends('application/json', (call) => JSON.stringify(make(call)));
  test.each([
    ['an error in a 200', json(() => ({ error: { message: 'Internal error' } })), {}],
    [
      'a status code in base_resp',
      json((call) => ({
        ...completion(call, {}),
        base_resp: { status_code: 1008, status_msg: 'insufficient balance' },
      })),
      {},
    ],
    ['no choices', json(() => ({ choices: [] })), {}],
    [
      'a failing finish reason',
      json((call) => completion(call, { content: 'half' }, 'insufficient_system_resource')),
      {},
    ],
    ['an empty body', sends('application/json', () => ''), {}],
    ['a page', sends('text/html', () => '<html>Back soon</html>'), stream],
    ['a redirect', (_call, response) => response.writeHead(302, { location: '/elsewhere' }).end(), {}],
    ['a JSON error for a stream', json(() => ({ error: { message: 'Internal error' } })), stream],
    [
      'an error event',
      streams((call) => chunk(call, { role: 'assistant' }) + sse({ error: { message: 'Overloaded' } })),
      stream,
    ],
    ['a named error event', streams(() => 'event: error\ndata: {"message":"boom"}\n\n'), stream],
    [
      'a first token that is not JSON',
      streams(() => 'data: {"choices":[{"delta":{"content":"a"]}\n\n'),
      stream,
    ],
    ['an error whose body stalls', (_call, response) => response.writeHead(404).write('{'), {}],
    ['[DONE] alone', streams(() => DONE), stream],
    ['a cut', breaksAfter(''), stream],
  ])('%s', async (_name, a, body) => {
    const { proxy } = await startChain({ a, b: backup });
    const reply = await proxy.chat(body);
    expect([reply.text, reply.headers['x-understudy-provider']]).toEqual(['from b', 'b']);
    expect(reply.raw).not.toContain('a-model');
  });

  test.each([
    ['bare JSON after a comment', ': wait\n\n{"error":{"message":"Incorrect API key provided."}}'],
    ['an `error` field', `error: {"message":"Incorrect API key provided."}\n\n${DONE}`],
    [
      'an event with a code and a message',
      sse({ code: 'InvalidApiKey', message: 'Incorrect API key provided.' }),
    ],
  ])("a stream's error is classified when it comes as %s", async (_name, text) => {
    const { proxy } = await startChain({ a: streams(() => text), b: backup });
    expect((await proxy.chat(stream)).headers['x-understudy-failures']).toBe('auth');
  });

  test("a rival that cannot be prepared does not keep the first attempt's slot", async () => {
    const { proxy } = await startChain(
      { a: (call, response) => call.body.stream || answers('from a')(call, response), b: backup },
      {
        route: { hedge: '20ms' },
        providers: { a: { max_concurrent: 1 } },
        targets: { b: { system_prompt: 'Hi' } },
      },
    );
    expect((await proxy.chat({ ...stream, messages: [1] })).status).toBe(400);
    expect((await proxy.chat()).text).toBe('from a');
  });

  test('a hedge is not made if the first attempt commits while the replicas are asked for room', async () => {
    const steps = new EventEmitter();
    const [asked, committed, released] = ['asked', 'committed', 'released'].map((step) => once(steps, step));
    const reserve = vi.spyOn(Limiter.prototype, 'reserve').mockImplementation(async () => {
      steps.emit('asked');
      await committed;
      return { release: () => steps.emit('released') };
    });
    onTestFinished(() => reserve.mockRestore());
    const a = async (call, response) => {
      await asked;
      await beginStream(call, response, 'from ');
      await released;
      response.end(chunk(call, { content: 'a' }, 'stop') + DONE);
    };
    const { proxy, b } = await startChain(
      { a, b: backup },
      { route: { hedge: '20ms' }, providers: { b: { max_concurrent: 1 } } },
    );
    const response = await proxy.beginChat(stream);
    steps.emit('committed');
    expect([(await readReply(response)).text, b.calls.length]).toEqual(['from a', 0]);
  });

  test("half an answer's own words are never classified", async () => {
    const half = sends(
      'application/json',
      () => '{"error":null,"choices":[{"message":{"content":"Invalid API key, insufficient_quota',
    );
    const { proxy } = await startChain({ a: half, b: backup }, { route: { retry: false } });
    expect((await proxy.chat()).headers['x-understudy-failures']).toBe('server_error');
  });

  test('a dead pooled socket is retried at once, free, on a new one', async () => {
    const seen = new WeakSet();
    const onlyOnce = (call, response) =>
      seen.has(response.socket)
        ? response.destroy()
        : seen.add(response.socket) && answers('hi')(call, response);
    const { proxy } = await startChain(
      { a: onlyOnce },
      { route: { retry: false, breaker: { failures: 1 } } },
    );
    await Promise.all([proxy.chat(), proxy.chat(), proxy.chat()]);
    const replies = [];
    while (replies.length < 6) replies.push(await proxy.chat());
    expect(replies.map(({ text }) => text)).toEqual(Array(6).fill('hi'));
    expect(replies.map(({ headers }) => headers['x-understudy-failures'])).toContain('connection');
    expect(proxy.logs.filter(({ msg }) => msg === 'breaker opened')).toEqual([]);
  });

  test('heartbeats send the 200 early; failover goes on, and a last failure is an error event', async () => {
    let headers;
    const failsLate = (call, response) => headers.then(() => isDown(call, response));
    const { proxy } = await startChain(
      { a: failsLate, b: inOrder(backup, isDown) },
      { route: { heartbeat: '20ms', retry: false } },
    );
    const chat = () => {
      headers = proxy.beginChat(stream);
      return headers.then(readReply);
    };
    const saved = await chat();
    expect([saved.raw[0], saved.text]).toEqual([':', 'from b']);
    expect(await chat()).toMatchObject({ status: 200, error: { code: 'overloaded' } });
  });
});

describe('after the commit, a failure makes the SDK throw', () => {
  const then = (make) => async (call, response) => {
    await beginStream(call, response, 'half an ');
    response.end(make(call));
  };
  test.each([
    ['a cut', breaksAfter('half an ')],
    ['an early end', then(() => '')],
    ['[DONE] with no finish reason', then(() => DONE)],
    ['half an event', then(() => 'data: {"choices":[{"delta":{"content":"answ')],
    ['an event that is not JSON', then((call) => `data: {"oops\n\n${chunk(call, {}, 'stop')}`)],
    [
      'half an event that runs into the next',
      then((call) => `data: {"id":"a${chunk(call, { content: 'x' })}${chunk(call, {}, 'stop')}`),
    ],
    [
      'half an event that ends in a brace',
      then((call) => `data: {"choices":[{"delta":{"content":"x"}\n\n${chunk(call, {}, 'stop')}`),
    ],
    ['a failing finish reason', then((call) => chunk(call, {}, 'error') + DONE)],
    ['an error event with no blank line', then(() => 'data: {"error":{"message":"boom"}}')],
    ['an error as bare JSON', then(() => '{"error":{"message":"boom"}}')],
    ['a stall', (call, response) => beginStream(call, response, 'half an ')],
  ])('%s', async (_name, a) => {
    const { proxy, b } = await startChain({ a, b: backup }, { route: { timeouts: { idle: '300ms' } } });
    let text = '';
    const read = async () => {
      const events = await proxy.openai.chat.completions.create({
        model: 'chat',
        messages: HELLO,
        stream: true,
      });
      for await (const { choices } of events) text += choices[0].delta.content;
    };
    await expect(read()).rejects.toThrow(/The answer is incomplete/);
    expect([text, b.calls.length]).toEqual(['half an ', 0]);
    expect(await proxy.metric('requests_total', { outcome: 'failed' })).toBe(1);
  });

  test.each([
    [{ message: "Failed to call 'insufficient_quota'" }, 'from a'],
    [{ message: "Failed to call 'Rate limit reached, try again in 50m'" }, 'from a'],
    [{ message: 'You exceeded your current quota.', code: 'insufficient_quota' }, 'from b'],
    [{ message: 'Rate limit reached, try again in 50s.', code: 'rate_limit_exceeded' }, 'from b'],
    [{ message: 'Rate limit exceeded', code: 429 }, 'from b'],
  ])('only a code rests the key, since words may be echoes: %j', async (error, next) => {
    const a = inOrder(
      then(() => sse({ error })),
      answers('from a'),
    );
    const { proxy } = await startChain({ a, b: backup });
    expect((await proxy.chat({ ...stream, user: error.message })).error).toBeDefined();
    expect((await proxy.chat()).text).toBe(next);
  });

  test('with n of 2, both choices must finish', async () => {
    const choice = (index, finish_reason) =>
      sse({ choices: [{ index, delta: { content: 'x' }, finish_reason }] });
    const script = inOrder(
      streams(() => choice(0) + choice(1) + choice(0, 'stop') + DONE),
      streams(() => choice(0, 'stop') + choice(1, 'stop')),
    );
    const { proxy } = await startChain({ a: script });
    expect((await proxy.chat({ ...stream, n: 2 })).error).toBeDefined();
    expect((await proxy.chat({ ...stream, n: 2 })).error).toBeUndefined();
  });

  test('a choice that was announced must finish, though it never spoke', async () => {
    const announced = sse({ choices: [{ index: 1, delta: { role: 'assistant' } }] });
    const a = streams((call) => announced + chunk(call, { content: 'x' }, 'stop') + DONE);
    expect((await (await startChain({ a })).proxy.chat({ ...stream, n: 2 })).error).toBeDefined();
  });

  test('a finish reason that more text followed does not excuse a cut', async () => {
    const a = (call, response) =>
      response.write(chunk(call, { content: 'a' }, 'stop') + chunk(call, { content: 'b' }), () =>
        response.destroy(),
      );
    expect((await (await startChain({ a })).proxy.chat(stream)).error).toBeDefined();
  });

  test.each([
    ['stop', undefined],
    [null, 'connection'],
  ])('a compressed stream is read up to its cut, with the finish reason %s', async (finish, code) => {
    const a = (call, response) =>
      response
        .writeHead(200, { 'content-encoding': 'gzip' })
        .write(gzipSync(chunk(call, { content: 'all' }, finish)).subarray(0, -8), () => response.destroy());
    const reply = await (await startChain({ a }, { route: { retry: false } })).proxy.chat(stream);
    expect([reply.text, reply.error?.code]).toEqual(['all', code]);
  });

  test('the error names the opt-out for a server with no finish reasons, which excuses only a clean end', async () => {
    const strict = await startChain({ a: then(() => DONE) });
    expect((await strict.proxy.chat(stream)).error.message).toContain('requires_finish_reason: false');
    const { proxy } = await startChain(
      {
        a: inOrder(
          then(() => DONE),
          breaksAfter('half'),
        ),
      },
      { providers: { a: { requires_finish_reason: false } } },
    );
    expect((await proxy.chat(stream)).error).toBeUndefined();
    expect((await proxy.chat(stream)).error).toBeDefined();
  });

  test('a cut after the finish reason is no failure', async () => {
    const a = (call, response) =>
      beginStream(call, response, 'all') && response.write(chunk(call, {}, 'stop'), () => response.destroy());
    expect(await (await startChain({ a })).proxy.chat(stream)).toMatchObject({
      finish: 'stop',
      error: undefined,
    });
  });
});

describe('the caller', () => {
  test.each([
    ['before any answer', hangs],
    ['in mid-stream', (call, response) => beginStream(call, response, 'more')],
  ])('who leaves %s stops the provider', async (_name, script) => {
    const { proxy, a } = await startChain({ a: script });
    const leave = new AbortController();
    const headers = proxy.beginChat(stream, { signal: leave.signal }).catch(() => {});
    await (script === hangs ? eventually(() => expect(a.calls).toHaveLength(1)) : headers);
    leave.abort();
    await a.calls[0].closed;
    await eventually(async () =>
      expect(await proxy.metric('requests_total', { outcome: 'cancelled' })).toBe(1),
    );
  });

  test('who reads slowly slows the provider, which is not taken for a stall', async () => {
    const events = 600;
    let sent = 0;
    const floods = async (call, response) => {
      await beginStream(call, response);
      const event = chunk(call, { content: filler(100_000) });
      for (; sent < events; sent++) if (!response.write(event)) await once(response, 'drain');
      response.end(chunk(call, {}, 'stop'));
    };
    const stalls = (call, response) => beginStream(call, response, 'more');
    const { proxy } = await startChain(
      { a: inOrder(floods, stalls) },
      { route: { timeouts: { idle: '1s' } } },
    );
    const call = request(`${proxy.url}/v1/chat/completions`, { method: 'POST' }).end(
      JSON.stringify({ model: 'chat', messages: HELLO, stream: true }),
    );
    const [response] = await once(call, 'response');
    // Two real stalls, one after the other, show that the idle timeout has had its chance.
    expect((await proxy.chat(stream)).error.code).toBe('timeout');
    expect((await proxy.chat(stream)).error.code).toBe('timeout');
    expect(sent).toBeLessThan(events / 2);
    let last;
    for await (const piece of response) last = piece;
    expect(String(last)).toContain('"stop"');
  });

  test('who reads too slowly for timeouts.total is told so, and opens no breaker', async () => {
    const floods = streams((call) => chunk(call, { content: filler(100_000) }).repeat(300));
    const { proxy } = await startChain(
      { a: inOrder(floods, answers('from a')), b: backup },
      { route: { timeouts: { total: '1500ms' }, breaker: { failures: 1 } } },
    );
    const unread = await proxy.beginChat(stream);
    await eventually(async () => expect(await proxy.metric('requests_total', { outcome: 'failed' })).toBe(1));
    expect((await readBody(unread)).raw.slice(-300)).toContain('read too slowly');
    expect((await proxy.chat()).text).toBe('from a');
  });

  test('is told what happened, and the SDK is told not to multiply it', async () => {
    const { proxy, a, b } = await startChain(
      { a: throttles(60), b: refuses(500, 'Broken.', { headers: { 'x-request-id': 'theirs' } }) },
      { route: { retry: false } },
    );
    const error = await proxy.openai.chat.completions
      .create({ model: 'chat', messages: HELLO }, { maxRetries: 2 })
      .catch((error) => error);
    expect([error.status, error.code, a.calls.length, b.calls.length]).toEqual([502, 'server_error', 1, 1]);
    expect(Object.fromEntries(error.headers)).toMatchObject({
      'x-understudy-attempts': '2',
      'x-understudy-failures': 'rate_limit,server_error',
      'x-understudy-upstream-id': 'theirs',
    });
    expect(proxy.logs.at(-1)).toMatchObject({
      id: error.requestID,
      route: 'chat',
      outcome: 'failed',
      attempts: [
        { target: 'a/a-model', result: 'rate_limit' },
        { target: 'b/b-model', result: 'server_error' },
      ],
    });
  });
});

test.each([
  [
    'a 400',
    (call, response) =>
      refuses(400, `Bad call by ${call.key}: Hello`, { headers: { 'x-request-id': call.key } })(
        call,
        response,
      ),
  ],
  [
    'JSON with needless escapes',
    (call, response) =>
      response.writeHead(400).end(`{"error":{"message":"Bad ${call.key.replace('+', '\\u002B')}"}}`),
  ],
  ['a 401', (call, response) => refuses(401, `Bad key ${encodeURIComponent(call.key)}`)(call, response)],
  [
    'an error event',
    streams((call) => chunk(call, { content: 'x' }) + sse({ error: { message: `Lost ${call.key}` } })),
  ],
])('a key echoed in %s goes no further, and the log holds no prompt', async (_name, a) => {
  const { proxy } = await startChain({ a }, { providers: { a: { keys: ['sk/secret+0123456789'] } } });
  const reply = await proxy.chat(stream);
  expect(reply.error.message).toContain('[redacted]');
  expect(JSON.stringify([reply, proxy.logs])).not.toContain('0123456789');
  expect(JSON.stringify(proxy.logs)).not.toContain('Hello');
});
