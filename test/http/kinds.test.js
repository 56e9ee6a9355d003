// Every kind of request, under each setting that must hold for all of them.
import { describe, expect, test } from 'vitest';
import { eventually } from '../support/process.js';
import { HELLO, startChain } from '../support/proxy.js';
import { refuses, rejectsKey, sendJson } from '../support/upstream.js';

const ITEM = { type: 'message', role: 'assistant', content: [{ type: 'output_text', text: 'Hi' }] };
const REPLY = {
  id: 'resp_1',
  status: 'completed',
  output: [ITEM],
  input_tokens: 4242,
  data: [{ index: 0, embedding: [0.6, 0.8] }],
};
const serves = (_call, response) => sendJson(response, 200, REPLY);

const post = (path) => (proxy) => proxy.post(path, { model: 'chat', input: HELLO });
const KINDS = {
  conversation: post('/v1/responses'),
  count: post('/v1/responses/input_tokens'),
  relay: (proxy) => proxy.post('/v1/embeddings', { model: 'chat', input: 'Hello' }),
  account: (proxy) => fetch(`${proxy.url}/v1/files`),
};

const start = (script, provider) =>
  startChain(
    { a: script },
    {
      providers: { a: provider },
      top: { passthrough: 'a', defaults: { retry: { attempts: 1, patience: '50ms' } } },
    },
  );

describe.each(Object.entries(KINDS))('a request of the kind %s', (kind, ask) => {
  // A count that cannot be made is estimated.
  const whenHeld = (status) => (kind === 'count' ? 200 : status);

  test('is not sent past max_concurrent', async () => {
    const held = [];
    const { proxy, a } = await start((...call) => held.push(call), { max_concurrent: 1 });
    const first = ask(proxy);
    await eventually(() => expect(held).toHaveLength(1));
    expect([(await ask(proxy)).status, a.calls.length]).toEqual([whenHeld(429), 1]);
    serves(...held[0]);
    expect((await first).status).toBe(200);
  });

  test('is not sent past rpm', async () => {
    const { proxy, a } = await start(serves, { rpm: 1 });
    await KINDS.conversation(proxy);
    expect([(await ask(proxy)).status, a.calls.length]).toEqual([whenHeld(429), 1]);
  });

  test("uses up rpm only if it is for a model's work", async () => {
    const { proxy } = await start(serves, { rpm: 1 });
    await ask(proxy);
    expect((await KINDS.conversation(proxy)).status).toBe(/count|account/.test(kind) ? 200 : 429);
  });

  test('is not sent on a key that is known to be dead', async () => {
    const { proxy, a } = await start(rejectsKey);
    await KINDS.conversation(proxy);
    expect([(await ask(proxy)).status, a.calls.length]).toEqual([whenHeld(502), 1]);
  });

  test('is not sent to a provider that is disabled', async () => {
    const { proxy, a } = await start(serves, { enabled: false });
    expect([(await ask(proxy)).status, a.calls.length]).toEqual([whenHeld(503), 0]);
  });

  test('learns that the path needs its version, for every other kind too', async () => {
    const versioned = (call, response) =>
      (call.path.startsWith('/v1/') ? serves : refuses(404, 'Not Found'))(call, response);
    const { proxy, config, a } = await start(versioned);
    const provider = {
      type: 'vllm',
      base_url: a.url.replace('/v1', ''),
      endpoints: ['responses', 'embeddings'],
    };
    await proxy.reload({ ...config, providers: { a: provider } });
    for (const next of [ask, ...Object.values(KINDS)]) expect((await next(proxy)).status).toBe(200);
    expect(a.calls.map(({ path }) => path.startsWith('/v1/'))).toEqual([false, true, true, true, true, true]);
  });
});
