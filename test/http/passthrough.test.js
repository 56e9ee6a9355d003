// Files, batches and the other calls that belong to one account.
import { once } from 'node:events';
import { request } from 'node:http';
import Anthropic from '@anthropic-ai/sdk';
import { toFile } from 'openai';
import { expect, test } from 'vitest';
import { HELLO, startChain } from '../support/proxy.js';
import { answers, inOrder, isDown, refuses, sendJson } from '../support/upstream.js';

const BYTES = Buffer.alloc(300_000, 'éx\0');
const KEYS = ['sk-first-0123456789', 'sk-second-0123456789'];
const echoes = ({ method, path }, response) => sendJson(response, 200, { id: `${method} ${path}`, data: [] });
const start = (a, top) =>
  startChain(
    { b: answers('From b'), a },
    { providers: { a: { keys: KEYS } }, top: { passthrough: 'a', ...top } },
  );

/** With the path as it is spelt, which `fetch` would tidy. */
async function statusOf({ url }, path, headers) {
  const [response] = await once(request(url, { path, headers }).end(), 'response');
  return response.resume().statusCode;
}

test('any method goes to the named provider, always on its first key', async () => {
  const { proxy, a } = await start(echoes);
  const { files, batches, vectorStores, conversations, uploads } = proxy.openai;
  await files.create({ file: await toFile(BYTES, 'a.jsonl'), purpose: 'batch' });
  await files.list({ limit: 2 });
  await files.delete('file-1');
  await batches.create({ input_file_id: 'file-1', endpoint: '/v1/responses', completion_window: '24h' });
  await vectorStores.create({ name: 'notes' });
  await conversations.create({});
  await uploads.cancel('upload-1');
  await fetch(`${proxy.url}/files`);
  expect(a.calls.map(({ method, path }) => `${method} ${path}`)).toEqual([
    'POST /v1/files',
    'GET /v1/files?limit=2',
    'DELETE /v1/files/file-1',
    'POST /v1/batches',
    'POST /v1/vector_stores',
    'POST /v1/conversations',
    'POST /v1/uploads/upload-1/cancel',
    'GET /v1/files',
  ]);
  expect(new Set(a.calls.map(({ key }) => key))).toEqual(new Set([KEYS[0]]));
  expect(a.calls[0].bytes.includes(BYTES)).toBe(true);
});

test('a download arrives whole, or fails', async () => {
  const whole = (_call, response) => response.writeHead(200, { 'content-type': 'text/html' }).end(BYTES);
  const half = (_call, response) => response.writeHead(200).write(BYTES, () => response.destroy());
  const { proxy } = await start(inOrder(whole, half));
  const reply = await proxy.openai.files.content('file-1');
  expect([
    Buffer.from(await reply.arrayBuffer()).equals(BYTES),
    reply.headers.get('content-security-policy'),
  ]).toEqual([true, 'sandbox']);
  await expect(proxy.openai.files.content('file-1').then((cut) => cut.arrayBuffer())).rejects.toThrow();
});

test('only a call that is safe to repeat is retried, and a refusal is relayed', async () => {
  const { proxy, a } = await start(inOrder(isDown, echoes, isDown, refuses(404, 'No such file.')), {
    defaults: { retry: { base_delay: '1ms' } },
  });
  await proxy.openai.files.retrieve('file-1');
  await expect(proxy.openai.batches.create({ input_file_id: 'file-1' })).rejects.toMatchObject({
    status: 503,
  });
  await expect(proxy.openai.files.retrieve('file-2')).rejects.toThrow('404 No such file.');
  expect(a.calls).toHaveLength(4);
});

test('a client needs `passthrough: true`', async () => {
  const clients = { ops: { key: 'ops-0123456789', passthrough: true }, web: { key: 'web-0123456789' } };
  const { proxy } = await start(echoes, { clients });
  const as = (name) => statusOf(proxy, '/v1/files', { authorization: `Bearer ${name}-0123456789` });
  expect([await as('ops'), await as('web'), await as('nobody')]).toEqual([200, 403, 401]);
});

test.each([
  ['/v1/files/../../admin', 400],
  ['/v1/files/%2e%2e/%2E%2E/x', 400],
  ['/v1/files/%252e%252e/x', 400],
  ['/v1//other.invalid/x', 400],
  ['/v1/organization/admin_api_keys', 403],
  ['/v1/%6Frganization/users', 403],
])('%s never reaches the provider', async (path, status) => {
  const { proxy, a } = await start(echoes);
  expect([await statusOf(proxy, path), a.calls]).toEqual([status, []]);
});

test('a WebSocket is refused', async () => {
  const { proxy } = await start(echoes);
  expect(await statusOf(proxy, '/v1/realtime', { connection: 'upgrade', upgrade: 'websocket' })).toBe(426);
});

test('a request that names a file goes to the key that holds it', async () => {
  const { proxy, a } = await start(answers('From a'));
  const messages = [{ role: 'user', content: [{ type: 'file', file: { file_id: 'file-1' } }] }];
  for (let turn = 0; turn < 2; turn++) expect((await proxy.chat({ messages })).text).toBe('From a');
  expect(a.calls.map(({ key }) => key)).toEqual([KEYS[0], KEYS[0]]);
  expect((await proxy.chat({ messages: HELLO })).text).toBe('From b');
});

test('a response is retrieved, cancelled and deleted at its maker', async () => {
  const output = [{ type: 'message', role: 'assistant', content: [{ type: 'output_text', text: 'Hi' }] }];
  const a = ({ number }, response) =>
    sendJson(response, 200, { id: `resp_${number}`, object: 'response', status: 'completed', output });
  const { proxy, a: maker } = await startChain({ a }, { providers: { a: { keys: KEYS } } });
  const { responses } = proxy.openai;
  await responses.create({ model: 'chat', input: 'Hello' });
  const { id } = await responses.create({ model: 'chat', input: 'Hello' });
  for (const act of ['retrieve', 'cancel', 'delete']) await responses[act](id);
  expect(maker.calls.slice(1).map(({ key }) => key)).toEqual(Array(4).fill(KEYS[1]));
  await expect(responses.retrieve('resp_unknown')).rejects.toMatchObject({ status: 404 });
});

test("a Message Batch's results are fetched through the proxy", async () => {
  const batches = ({ path, headers }, response) => {
    const batch = {
      id: 'msgbatch_1',
      results_url: `http://${headers.host}/v1/messages/batches/msgbatch_1/results`,
    };
    if (path.endsWith('/results')) return response.end('{"custom_id":"one"}\n');
    const data = [batch, { id: 'msgbatch_2', results_url: null }];
    const text = JSON.stringify(path.includes('msgbatch_1') ? batch : { data, has_more: false }, null, 2);
    response.writeHead(200, { 'content-type': 'application/json', 'content-length': text.length }).end(text);
  };
  const apiKey = 'key-of-web-0123456789';
  const top = { passthrough: 'a', clients: { web: { key: apiKey, passthrough: true } } };
  const { proxy, a } = await startChain({ a: batches }, { providers: { a: { type: 'anthropic' } }, top });
  const sdk = new Anthropic({ baseURL: proxy.url, apiKey, maxRetries: 0 });
  const path = '/v1/messages/batches/msgbatch_1/results';

  for (const { batches } of [sdk.messages, sdk.beta.messages]) {
    const results = [];
    for await (const result of await batches.results('msgbatch_1')) results.push(result);
    expect(results).toEqual([{ custom_id: 'one' }]);
    expect((await batches.list()).data.map((batch) => batch.results_url)).toEqual([path, null]);
    expect((await batches.cancel('msgbatch_1')).results_url).toBe(path);
  }
  expect(JSON.stringify(a.calls.map(({ headers }) => headers))).not.toContain(apiKey);

  const urlWith = async (more) => {
    const headers = { 'x-api-key': apiKey, ...more };
    return (await (await fetch(`${proxy.url}/v1/messages/batches/msgbatch_1`, { headers })).json())
      .results_url;
  };
  expect(await urlWith()).toBe(proxy.url + path);
  expect(await urlWith({ 'x-forwarded-proto': 'https', 'x-forwarded-host': 'llm.example' })).toBe(
    `https://llm.example${path}`,
  );
});
