import { mkdtempSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { outline } from '../../src/cli/outline.js';
import { resolveConfig } from '../../src/config/index.js';
import { monotonicNow } from '../../src/transport/clock.js';
import { HELLO, readReply, startChain } from '../support/proxy.js';
import { answers, inOrder, isDown, refuses, sendJson, sse } from '../support/upstream.js';

const MINE = 'sk-ant-oat01-mine/0123456789abcdef';
const YOURS = 'sk-ant-oat01-yours/0123456789abcdef';
const BETAS = 'claude-code-20250219,oauth-2025-04-20,context-1m-2025-08-07';
const UNIFIED = 'anthropic-ratelimit-unified';
const HOUR_MS = 3_600_000;
const CALLER = { auth: 'caller', keys: undefined };
const CODEX = { 'chatgpt-account-id': 'account-1', 'x-codex-turn-state': 'turn-1', version: '0.177.3' };

const inHours = (hours) => Math.floor((Date.now() + hours * HOUR_MS) / 1000);
const bearer = (token) => ({ authorization: `Bearer ${token}` });
const unified = (fields) =>
  Object.fromEntries(Object.entries(fields).map(([name, value]) => [`${UNIFIED}-${name}`, String(value)]));
const claudeError = (type, message) => ({ type: 'error', error: { type, message } });

const claudeSays = (headers) => (call, response) => {
  if (call.path.endsWith('count_tokens')) return sendJson(response, 200, { input_tokens: 77 });
  const content = [{ type: 'text', text: 'Hi' }];
  const usage = { input_tokens: 1000, output_tokens: 1000 };
  const message = {
    id: 'msg_1',
    type: 'message',
    role: 'assistant',
    content,
    stop_reason: 'end_turn',
    usage,
  };
  sendJson(response, 200, message, headers);
};
const LIMIT = claudeError('rate_limit_error', "This request would exceed your account's rate limit.");
const spent = (fields, headers) => (_call, response) =>
  sendJson(response, 429, LIMIT, { ...unified({ status: 'rejected', ...fields }), ...headers });

/** The caller's own provider `a` before the operator's `b`, on a clock that the test winds on. */
async function start(scripts, { type = 'anthropic', providers, ...settings } = {}) {
  let aheadMs = 0;
  const chain = await startChain(scripts, {
    ...settings,
    providers: { a: { type, ...CALLER }, ...providers },
    options: { clock: () => monotonicNow() + aheadMs },
  });
  const { proxy } = chain;
  const send = async (path, body, headers) =>
    readReply(await proxy.post(path, { model: 'chat', ...body }, { headers }));
  return {
    ...chain,
    send,
    pass: (ms) => (aheadMs += ms),
    ask: (token = MINE, body, headers) =>
      send(
        '/v1/messages',
        { max_tokens: 99, messages: HELLO, ...body },
        { ...bearer(token), 'anthropic-beta': BETAS, ...headers },
      ),
    codex: (headers) =>
      send('/v1/responses', { input: HELLO, stream: true }, { ...bearer(MINE), ...CODEX, ...headers }),
    page: async (path) => (await fetch(proxy.url + path)).text(),
  };
}

const servedBy = ({ status, headers }) => (status === 200 ? headers['x-understudy-provider'] : status);

describe('the config', () => {
  const resolve = (providers, targets) =>
    resolveConfig(
      { providers, routes: { main: targets } },
      { env: { ANTHROPIC_API_KEY: 'sk-operators-0123456789' } },
    );

  test('takes no key from the environment, and `check` says whose is used', () => {
    const config = resolve({ anthropic: { auth: 'caller' } }, ['anthropic/claude-opus-5']);
    expect(config.providers.get('anthropic').keys).toEqual([{ secret: '', fingerprint: 'caller' }]);
    expect(outline(config).flat().join()).toContain("the caller's own credential");
  });

  test('has a preset for a signed-in Codex, and leaves a gateway of that name as it was', () => {
    expect(resolve({}, ['chatgpt/gpt-5.4']).providers.get('chatgpt')).toMatchObject({
      usesCallersKey: true,
      origin: 'https://chatgpt.com',
      basePath: '/backend-api/codex',
    });
    const gateway = { chatgpt: { base_url: 'http://127.0.0.1:1/v1', keys: 'k' } };
    expect(resolve(gateway, ['chatgpt/m']).providers.get('chatgpt').type).toBe('openai');
  });

  test.each([
    [{ anthropic: { auth: 'caller' } }, ['anthropic/m', 'chatgpt/m'], /may go to only one provider/],
    [{ anthropic: { auth: 'caller', keys: 'k' } }, ['anthropic/m'], /anthropic.keys: .* takes none here/],
    [{ anthropic: { auth: 'caller', headers: { 'X-Api-Key': 'k' } } }, ['anthropic/m'], /takes none here/],
    [{ anthropic: { auth: 'entra' } }, ['anthropic/m'], /only `type: azure`/],
    [{ anthropic: { forward_headers: 'x-understudy-key' } }, ['anthropic/m'], /never go upstream/],
  ])('refuses %j on %j', (providers, targets, message) => {
    expect(() => resolve(providers, targets)).toThrow(message);
  });
});

describe('the credential', () => {
  test('goes as it came, with a count too, and the usage headers come back', async () => {
    const { ask, send, a } = await start({ a: claudeSays(unified({ '5h-utilization': 0.92 })) });
    expect((await ask()).headers[`${UNIFIED}-5h-utilization`]).toBe('0.92');
    expect(a.calls[0].headers).toMatchObject({ ...bearer(MINE), 'anthropic-beta': BETAS });
    expect(a.calls[0].headers).not.toHaveProperty('x-api-key');

    const count = await send('/v1/messages/count_tokens', { messages: HELLO }, { 'x-api-key': YOURS });
    expect(count.events).toEqual([{ input_tokens: 77 }]);
    expect(a.calls[1].headers['x-api-key']).toBe(YOURS);
    expect(a.calls[1].headers).not.toHaveProperty('authorization');
  });

  test("goes with a compaction, which a signed-in Codex's upstream takes only as a stream", async () => {
    const item = {
      id: 'msg_1',
      type: 'message',
      role: 'assistant',
      content: [{ type: 'output_text', text: 'So far.' }],
    };
    const events = [
      { type: 'response.created', response: { id: 'resp_1' } },
      { type: 'response.output_item.done', output_index: 0, item },
      { type: 'response.completed', response: { id: 'resp_1', status: 'completed', output: [] } },
    ];
    const onlyStreams = (call, response) =>
      call.body.stream
        ? response.end(events.map(sse).join(''))
        : sendJson(response, 400, { detail: 'Stream must be set to true' });
    const { send, a } = await start({ a: onlyStreams, b: isDown }, { type: 'chatgpt' });
    const reply = await send('/v1/responses/compact', { input: HELLO }, { ...bearer(MINE), ...CODEX });
    expect([servedBy(reply), reply.events[0].output.at(-1).type]).toEqual(['a', 'compaction']);
    expect(a.calls.map(({ key }) => key)).toEqual([MINE]);
  });

  test('keeps its beta when the plain form drops the others', async () => {
    const dislikesBetas = (call, response) =>
      call.headers['anthropic-beta'].includes('context-1m')
        ? sendJson(response, 400, claudeError('invalid_request_error', 'Something is amiss.'))
        : claudeSays()(call, response);
    const { ask, a } = await start({ b: isDown, a: dislikesBetas });
    expect(servedBy(await ask())).toBe('a');
    expect(a.calls.at(-1).headers).toMatchObject({ ...bearer(MINE), 'anthropic-beta': 'oauth-2025-04-20' });
  });

  test("reaches no other provider, nor do its account's headers and betas", async () => {
    const claude = await start({ a: spent(), b: claudeSays() }, { providers: { b: { type: 'anthropic' } } });
    expect(servedBy(await claude.ask())).toBe('b');
    expect(claude.b.calls[0].headers['anthropic-beta']).toBe('claude-code-20250219,context-1m-2025-08-07');
    expect(claude.b.calls[0].headers).not.toHaveProperty('authorization');

    const providers = { b: { forward_headers: 'chatgpt-account-id' } };
    const { codex, a, b } = await start({ a: isDown, b: isDown }, { type: 'chatgpt', providers });
    await codex();
    expect(a.calls[0].headers).toMatchObject({ ...bearer(MINE), ...CODEX });
    expect(JSON.stringify(b.calls.map(({ headers }) => headers))).not.toMatch(/mine|account-1|turn-1/);
  });

  test('never goes with a translation, even one that a refusal asks for', async () => {
    const { ask, codex, a } = await start(
      { a: refuses(400, 'This model is only supported in v1/chat/completions.') },
      { type: 'openai' },
    );
    expect((await ask()).raw).toContain("another API's client");
    expect(a.calls).toEqual([]);
    expect((await codex()).status).toBe(400);
    expect(new Set(a.calls.map(({ path }) => path))).toEqual(new Set(['/v1/responses']));
  });

  test("serves the halves of a batch, and no request of the proxy's own", async () => {
    const embeds = (call, response) => {
      const inputs = [call.body.input].flat();
      if (inputs.length > 1) return refuses(413, 'Request too large.')(call, response);
      sendJson(response, 200, { data: [{ index: 0, embedding: [1, 0] }], usage: { prompt_tokens: 1 } });
    };
    const script = (call, response) => (call.body.input ? embeds : answers('Hi'))(call, response);
    const route = { cache: { semantic: { route: 'chat' } } };
    const { send, a } = await start({ a: script }, { type: 'openai', route });
    expect(servedBy(await send('/v1/chat/completions', { messages: HELLO }, bearer(MINE)))).toBe('a');
    expect(a.calls.map(({ path }) => path)).toEqual(['/v1/chat/completions']);
    expect((await send('/v1/embeddings', { input: ['x', 'y'] }, bearer(MINE))).events[0].data).toHaveLength(
      2,
    );
  });

  test("goes with a file only from that vendor's client", async () => {
    const lists = (_call, response) => sendJson(response, 200, { data: [] });
    const { proxy, a } = await start({ a: lists }, { top: { passthrough: 'a' } });
    const list = async (headers) => (await fetch(`${proxy.url}/v1/files`, { headers })).status;
    expect(await list(bearer(YOURS))).toBe(401);
    expect(await list({ 'x-api-key': MINE, 'anthropic-version': '2023-06-01' })).toBe(200);
    expect(a.calls.map(({ headers }) => headers['x-api-key'])).toEqual([MINE]);
  });

  test("is never one of the proxy's own keys", async () => {
    const top = {
      clients: { web: { keys: 'client-key' }, other: { keys: 'other-key' } },
      admin_key: 'admin-key',
    };
    const { ask, a } = await start({ a: claudeSays(), b: answers('Hi') }, { top });
    const apart = { 'x-understudy-key': 'client-key' };
    expect(servedBy(await ask())).toBe(401);
    expect(servedBy(await ask('client-key'))).toBe('b');
    for (const key of ['client-key', 'other-key', 'admin-key'])
      expect(servedBy(await ask(key, {}, apart))).toBe('b');
    expect(servedBy(await ask(MINE, {}, { ...apart, 'x-api-key': 'client-key' }))).toBe('a');
    expect(JSON.stringify(a.calls.map(({ headers }) => headers))).not.toMatch(/(?:client|other|admin)-key/);
  });

  test('shares no cached answer with another under the same client', async () => {
    const top = { clients: { web: { keys: 'client-key' } } };
    const { ask } = await start({ a: claudeSays() }, { top, route: { cache: { ttl: '5m' } } });
    const verdicts = [];
    for (const token of [MINE, YOURS, MINE])
      verdicts.push(
        (await ask(token, {}, { 'x-understudy-key': 'client-key' })).headers['x-understudy-cache'],
      );
    expect(verdicts).toEqual(['miss', 'miss', 'hit']);
  });

  test("is written nowhere, even when an error quotes it, and a plan's tokens cost nothing", async () => {
    const folder = mkdtempSync(join(tmpdir(), 'own-login-'));
    onTestFinished(() => rmSync(folder, { recursive: true }));
    const quotes = (_call, response) =>
      sendJson(
        response,
        429,
        claudeError('rate_limit_error', `${MINE} or ${encodeURIComponent(MINE)} is spent.`),
        unified({ status: 'rejected' }),
      );
    const top = { recorder: join(folder, 'requests.jsonl'), ledger: join(folder, 'usage.db') };
    const { ask, page, proxy } = await start(
      { a: inOrder(claudeSays(), quotes) },
      { top, targets: { a: { model: 'claude-sonnet-4-5' } } },
    );
    const replies = [await ask(), await ask(MINE, { system: MINE }), await ask()];
    expect(replies.map(servedBy)).toEqual(['a', 429, 429]);
    expect(await proxy.metric('cost_usd_total')).toBe(0);
    const shown = [JSON.stringify([replies, proxy.logs]), await page('/status.json'), await page('/metrics')];
    await proxy.close();
    const stored = readdirSync(folder).map((name) => readFileSync(join(folder, name), 'latin1'));
    expect(stored.join()).toContain('[redacted]');
    expect([...shown, ...stored].join()).not.toContain('0123456789abcdef');
  });
});

describe('a refusal', () => {
  test('of the login is relayed as it came, and cools nothing', async () => {
    const expired = claudeError('authentication_error', 'OAuth token has expired.');
    const { ask, b } = await start({
      a: inOrder((_call, response) => sendJson(response, 401, expired), claudeSays()),
      b: answers('Hi'),
    });
    expect(await ask()).toMatchObject({ status: 401, raw: JSON.stringify(expired) });
    expect([servedBy(await ask()), b.calls.length]).toEqual(['a', 0]);
  });

  test('of a spent plan holds that credential alone, until its reset', async () => {
    const reset = inHours(100);
    const { ask, pass, page, a } = await start({
      a: inOrder(
        spent({ reset, '7d-status': 'rejected', '7d-reset': reset }, { 'retry-after': '1' }),
        claudeSays(),
      ),
      b: answers('Hi'),
    });
    const turn = (token) => ask(token, {}, { 'x-session-id': 'one' });
    const moved = await turn();
    expect(servedBy(moved)).toBe('b');
    expect(Object.keys(moved.headers).join()).not.toContain(UNIFIED);
    const status = JSON.parse(await page('/status.json'));
    expect(status.routes[0].serving).toEqual(['b/b-model']);
    expect(status.problems[0].title).toContain("the caller's own account");
    expect(Date.parse(status.problems[0].next_at) / 1000).toBeCloseTo(reset, -1);

    expect(servedBy(await turn(YOURS))).toBe('a');
    pass(100 * HOUR_MS - 10_000);
    expect([servedBy(await turn()), a.calls.length]).toEqual(['b', 2]);
    pass(11_000);
    expect(servedBy(await turn())).toBe('a');
  });

  test.each([
    [{ '5h-status': 'rejected' }, ['b', 'b']],
    [{ 'representative-claim': 'five_hour', 'overage-status': 'rejected' }, ['b', 'b']],
    [{ '5h-status': 'allowed', '7d_oi-status': 'rejected' }, ['b', 'a']],
    [{ 'representative-claim': 'seven_day_opus' }, ['b', 'a']],
  ])('with %j sends another Opus and a Sonnet to %j', async (fields, expected) => {
    const { ask } = await start(
      { a: inOrder(spent({ reset: inHours(3), ...fields }), claudeSays()), b: answers('Hi') },
      { route: { targets: [] }, top: { routes: { '*': ['a/*', 'b/b-model'] } } },
    );
    const replies = [];
    for (const model of ['claude-opus-5', 'claude-opus-4-5', 'claude-sonnet-5'])
      replies.push(await ask(MINE, { model }));
    expect(replies.map(servedBy)).toEqual(['b', ...expected]);
  });

  test.each([
    ['alone', {}, {}],
    ['with the fallback down', { b: isDown }, {}],
    ['with a reset beyond wait_out', {}, { wait_out: '1h' }],
  ])('arrives as it was %s, and then from memory', async (_name, others, route) => {
    const reset = inHours(3);
    const { ask, pass, a } = await start(
      { a: spent({ reset }, { 'retry-after': '10800' }), ...others },
      { route },
    );
    const asItWas = {
      status: 429,
      raw: JSON.stringify(LIMIT),
      headers: unified({ status: 'rejected', reset }),
    };
    expect(await ask()).toMatchObject(asItWas);
    pass(HOUR_MS);
    const remembered = await ask();
    expect(remembered).toMatchObject(asItWas);
    expect(Number(remembered.headers['retry-after'])).toBeCloseTo(7200, -2);
    expect(a.calls).toHaveLength(1);
  });

  test("inside a 200 is a 429 that Codex knows, and holds only that account's requests", async () => {
    const error = {
      code: 'usage_limit_reached',
      message: 'The usage limit has been reached',
      resets_at: inHours(5),
    };
    const fails = (_call, response) =>
      response
        .writeHead(200, { 'content-type': 'text/event-stream', 'x-codex-primary-used-percent': '100' })
        .end(sse({ type: 'response.failed', response: { id: 'resp_1', status: 'failed', error } }));
    const { codex, pass, a } = await start({ a: fails }, { type: 'chatgpt' });
    const expected = {
      status: 429,
      error: { ...error, type: 'usage_limit_reached' },
      headers: { 'x-codex-primary-used-percent': '100' },
    };
    expect(await codex()).toMatchObject(expected);
    pass(4 * HOUR_MS);
    expect(await codex({ 'x-codex-turn-state': 'turn-2' })).toMatchObject(expected);
    expect(a.calls).toHaveLength(1);
    await codex({ 'chatgpt-account-id': 'account-2' });
    expect(a.calls).toHaveLength(2);
  });

  test('is waited out if its reset comes within wait_out', async () => {
    const route = { wait_out: '1m', retry: { patience: 0 } };
    const { ask, a } = await start({ a: inOrder(spent({ reset: '200ms' }), claudeSays()) }, { route });
    expect([servedBy(await ask()), a.calls.length]).toEqual(['a', 2]);
  });

  test('leaves no header on a stream that a heartbeat begins', async () => {
    const late = (call, response) => setTimeout(() => answers('Hi')(call, response), 100);
    const { ask } = await start(
      { a: spent({ reset: inHours(3) }), b: late },
      { route: { heartbeat: '10ms' } },
    );
    const reply = await ask(MINE, { stream: true });
    expect(reply.raw).toContain('message_stop');
    expect(reply.headers).not.toHaveProperty(`${UNIFIED}-status`);
  });

  test('is forgotten when an operator clears it', async () => {
    const { ask, proxy } = await start({
      a: inOrder(spent({ reset: inHours(3) }), claudeSays()),
      b: answers('Hi'),
    });
    expect(servedBy(await ask())).toBe('b');
    await proxy.post('/status/wake?provider=a&key=caller', {});
    expect(servedBy(await ask())).toBe('a');
  });
});
