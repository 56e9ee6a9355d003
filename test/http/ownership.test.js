// What one client left at a provider is out of another's reach, however it is named.
import { expect, test } from 'vitest';
import { account } from '../providers/dialects/responses/account.js';
import { HELLO, startChain } from '../support/proxy.js';
import { answers, sendJson } from '../support/upstream.js';

const as = (name) => ({ headers: { authorization: `Bearer key-of-${name}-0123456789` } });
const clients = Object.fromEntries(
  ['ann', 'bob'].map((name) => [name, { key: `key-of-${name}-0123456789` }]),
);
const LONG = Array(300).fill({ role: 'user', content: 'It rained all day in the hills. '.repeat(10) });
const spelt = (fields) => JSON.stringify({ model: 'chat', input: 'Hi', ...fields });
const escaped = (text, word) =>
  text.replaceAll(word, `\\u00${word.charCodeAt(0).toString(16)}${word.slice(1)}`);

async function start(route, top) {
  const providers = { a: { endpoints: ['responses'] } };
  const { proxy, a } = await startChain({ a: account('a') }, { route, providers, top: { clients, ...top } });
  const made = await (await proxy.post('/v1/responses', spelt(), as('ann'))).json();
  return { proxy, a, ids: { response: made.id, reasoning: made.output[0].id, message: made.output[1].id } };
}

const NAMINGS = Object.entries({
  'a response': ({ response }) => spelt({ previous_response_id: response }),
  'a response, after a long history': ({ response }) =>
    spelt({ previous_response_id: response, input: LONG }),
  'an item': ({ message: id }) => spelt({ input: [...LONG, { type: 'item_reference', id }] }),
  'an item with no type': ({ message: id }) => spelt({ input: [{ id, type: null, role: null }] }),
  'an item under an escaped key': ({ message: id }) => escaped(spelt({ input: [{ id }] }), 'id"'),
  'an item with a false seal': ({ message: id }) =>
    spelt({ input: [{ type: 'item_reference', id, encrypted_content: id }] }),
  reasoning: ({ reasoning: id }) => spelt({ input: [{ type: 'item_reference', id }] }),
});

test.each([undefined, { store: '1h' }])(
  "another client's response or item is a 404, on the route %j",
  async (route) => {
    const { proxy, a, ids } = await start(route);
    for (const [what, bodyOf] of NAMINGS) {
      for (const path of ['/v1/responses', '/v1/responses/compact', '/v1/responses/input_tokens'])
        expect((await proxy.post(path, bodyOf(ids), as('bob'))).status, `${what} at ${path}`).toBe(404);
    }
    expect(a.calls).toHaveLength(1);
    for (const [what, bodyOf] of NAMINGS)
      expect((await proxy.post('/v1/responses', bodyOf(ids), as('ann'))).status, what).toBe(200);
  },
);

test('reasoning that a provider would look up goes only with its own client', async () => {
  const { proxy, a, ids } = await start();
  const body = spelt({ input: [{ type: 'reasoning', id: ids.reasoning, summary: [] }, ...HELLO] });
  for (const name of ['bob', 'ann'])
    expect((await proxy.post('/v1/responses', body, as(name))).status).toBe(200);
  expect(a.calls.slice(1).map(({ text }) => text.includes(ids.reasoning))).toEqual([false, true]);
});

test('a key that servers could read in two ways is a 400', async () => {
  const { proxy, a, ids } = await start(undefined, { passthrough: 'a' });
  for (const fields of [
    `"previous_response_id":"${ids.response}","previous_response_id":null`,
    `"Previous_Response_Id":"${ids.response}"`,
    `"input":[{"id":"${ids.message}"}],"input":"Hi"`,
    `"input":[{"id":"${ids.message}","id":null}]`,
    '"input":[{"role":"user","content":[{"type":"input_file","file_id":"file-1"}],"content":"Hi"}]',
    '"conversation":"conv_1","conversation":null',
  ])
    expect((await proxy.post('/v1/responses', `{"model":"chat",${fields}}`, as('bob'))).status, fields).toBe(
      400,
    );
  expect(a.calls).toHaveLength(1);
});

test.each([
  ['responses', 'file_id', { input: [{ role: 'user', content: [{ type: 'input_file', file_id: 'f' }] }] }],
  ['responses/input_tokens', 'file_id', { prompt: { id: 'p', variables: { doc: { file_id: 'f' } } } }],
  ['responses', 'vector_store_ids', { tools: [{ type: 'file_search', vector_store_ids: ['v'] }] }],
  ['responses', 'container_id', { tools: [{ type: 'shell', environment: { container_id: 'c' } }] }],
  [
    'chat/completions',
    'file',
    { messages: [{ role: 'user', content: [{ type: 'file', file: { file_id: 'f' } }] }] },
  ],
])('%s needs passthrough for its %s, escaped or not', async (path, word, fields) => {
  const { proxy } = await start(undefined, { passthrough: 'a' });
  for (const body of [spelt(fields), escaped(spelt(fields), word)])
    expect((await proxy.post(`/v1/${path}`, body, as('bob'))).status).toBe(403);
});

test("another client's thread is a 404 that makes its SDK send the whole history", async () => {
  const reply = {
    id: 'msg_1',
    type: 'message',
    content: [{ type: 'text', text: 'Hi' }],
    stop_reason: 'end_turn',
  };
  const { proxy, a } = await startChain(
    { a: (_call, response) => sendJson(response, 200, reply) },
    {
      providers: { a: { type: 'anthropic' } },
      targets: { a: { model: 'claude-opus-5-5' } },
      top: { clients },
    },
  );
  const ask = (name, thread) =>
    proxy.post('/v1/messages', { model: 'chat', max_tokens: 9, messages: HELLO, thread }, as(name));
  await ask('ann', { type: 'create' });
  const next = { type: 'continue', previous_message_id: 'msg_1' };
  const refused = await ask('bob', next);
  expect([refused.status, (await refused.json()).error.details]).toEqual([
    404,
    { error_code: 'thread_not_found' },
  ]);
  expect([(await ask('ann', next)).status, a.calls.length]).toEqual([200, 2]);
});

test('a stored completion is shown only to its client, and none is listed', async () => {
  const script = (call, response) =>
    call.method === 'GET' ? sendJson(response, 200, {}) : answers('Hi')(call, response);
  const everyone = { ann: clients.ann, bob: { ...clients.bob, passthrough: true } };
  const { proxy } = await startChain({ a: script }, { top: { clients: everyone, passthrough: 'a' } });
  const { id } = (await proxy.chat({ store: true }, as('ann'))).events[0];
  const get = async (name, path) => (await fetch(`${proxy.url}/v1/chat/completions${path}`, as(name))).status;
  expect([await get('ann', `/${id}`), await get('bob', `/${id}/messages`), await get('bob', '')]).toEqual([
    200, 404, 403,
  ]);
});

test("a summary is written only on a route that is among its client's", async () => {
  const route = { compression: 'summary', summary_route: 'abroad' };
  const { proxy, config, b } = await startChain(
    { a: answers('Hi'), b: answers('It rained.') },
    { route: { targets: ['a/m'] } },
  );
  await proxy.reload({
    ...config,
    routes: {
      chat: { ...route, targets: [{ provider: 'a', model: 'm', context_window: 4000 }] },
      abroad: ['b/m'],
    },
    clients: { ann: clients.ann, bob: { ...clients.bob, routes: ['chat'] } },
  });
  const { headers } = await proxy.chat({ messages: LONG }, as('bob'));
  expect([headers['x-understudy-rescues'], b.calls.length]).toEqual(['compression', 0]);
  await proxy.chat({ messages: LONG }, as('ann'));
  expect(b.calls.length).toBeGreaterThan(0);
});
