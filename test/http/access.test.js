import { once } from 'node:events';
import { request } from 'node:http';
import { describe, expect, test } from 'vitest';
import { createProxy } from '../../src/index.js';
import { HELLO, startChain } from '../support/proxy.js';
import { answers, refuses } from '../support/upstream.js';

const a = answers('hi');
const as = (key) => ({ headers: { authorization: `Bearer ${key}` } });
const clients = { web: { key: 'web-key' }, batch: { key: 'batch-key', routes: ['chat'], direct: true } };

async function statusWithHost({ url }, path, host) {
  const [response] = await once(request(url + path, { headers: { host } }).end(), 'response');
  return response.resume().statusCode;
}

describe('with no client keys', () => {
  test('a web page cannot call, unless cors lists it', async () => {
    const { proxy } = await startChain({ a }, { top: { cors: ['https://app.example'] } });
    for (const origin of ['https://evil.example', 'null', 'http://localhost:3000']) {
      expect((await proxy.chat({}, { headers: { origin } })).status).toBe(403);
    }
    const headers = { origin: 'https://app.example', 'access-control-request-headers': 'authorization' };
    expect((await proxy.chat({}, { headers })).headers['access-control-allow-origin']).toBe(headers.origin);
    const preflight = await fetch(`${proxy.url}/v1/chat/completions`, { method: 'OPTIONS', headers });
    expect([preflight.status, preflight.headers.get('access-control-allow-headers')]).toEqual([
      204,
      'authorization',
    ]);
  });

  test('a host name that is not loopback is refused, unless allowAnonymous is set', async () => {
    const { proxy } = await startChain({ a });
    const hosts = ['localhost:1', '[::1]:1', '127.0.0.1', 'evil.example', '127.0.0.1.evil.example'];
    expect(await Promise.all(hosts.map((host) => statusWithHost(proxy, '/v1/models', host)))).toEqual([
      200, 200, 200, 403, 403,
    ]);
    const open = await startChain({ a }, { options: { allowAnonymous: true } });
    expect(await statusWithHost(open.proxy, '/v1/models', 'proxy.internal')).toBe(200);
  });

  test('it will not listen beyond loopback', async () => {
    const proxy = await createProxy((await startChain({ a })).config);
    await expect(proxy.listen({ port: 0, host: '0.0.0.0' })).rejects.toThrow(/--allow-anonymous/);
    await proxy.close();
  });
});

describe('with client keys', () => {
  test('a wrong key is a 401, and health and metrics need none', async () => {
    const { proxy, a: upstream } = await startChain({ a }, { top: { clients } });
    const statuses = await Promise.all(
      ['web-key', 'web-ke', ''].map(async (key) => (await proxy.chat({}, as(key))).status),
    );
    expect([statuses, upstream.calls.length]).toEqual([[200, 401, 401], 1]);
    const pages = await Promise.all(
      ['/healthz', '/readyz', '/metrics', '/v1/models'].map((path) => fetch(proxy.url + path)),
    );
    expect(pages.map(({ status }) => status)).toEqual([200, 200, 200, 401]);
  });

  test('a client keeps to its routes, and needs `direct` for provider/model', async () => {
    const { proxy, config } = await startChain({ a }, { top: { clients } });
    await proxy.reload({ ...config, routes: { ...config.routes, costly: ['a/big'] } });
    const status = async (model, key) => (await proxy.chat({ model }, as(key))).status;
    expect([await status('costly', 'web-key'), await status('costly', 'batch-key')]).toEqual([200, 403]);
    expect([await status('a/any', 'web-key'), await status('a/any', 'batch-key')]).toEqual([404, 200]);
    const { data } = await (await fetch(`${proxy.url}/v1/models`, as('batch-key'))).json();
    expect(data.map(({ id }) => id)).toEqual(['chat']);
  });
});

describe('routing', () => {
  test('`*` takes other names and passes them through, as text and never as labels', async () => {
    const { proxy, config, a: upstream } = await startChain({ a });
    await proxy.reload({ ...config, routes: { '*': ['a/*'] } });
    const model = 'org/模型\r\nx-injected: 1';
    const { headers } = await proxy.chat({ model });
    expect([
      upstream.calls[0].body.model,
      decodeURIComponent(headers['x-understudy-model']),
      headers['x-injected'],
    ]).toEqual([model, model, undefined]);
    expect(await proxy.metric('attempts_total', { route: '*', model: 'other', result: 'ok' })).toBe(1);
  });

  test('provider/model goes there with no fallback, and a name it does not know is a 404', async () => {
    const { proxy, b } = await startChain({ a: refuses(404, 'The model does not exist.'), b: a });
    expect([(await proxy.chat({ model: 'a/typo' })).status, b.calls.length]).toEqual([404, 0]);
  });

  test('the SDK lists and retrieves routes', async () => {
    const { proxy } = await startChain({ a });
    expect((await proxy.openai.models.list()).data).toEqual([await proxy.openai.models.retrieve('chat')]);
    await expect(proxy.openai.models.retrieve('org/none')).rejects.toMatchObject({ status: 404 });
  });

  test('any other path is a 404 that lists what is served', async () => {
    const response = await (await startChain({ a })).proxy.post('/v1/nothing', {});
    expect([response.status, response.headers.has('x-request-id')]).toEqual([404, true]);
    expect((await response.json()).error.message).toContain('POST /v1/embeddings');
  });

  test.each([
    ['', /JSON object/],
    ['[]', /JSON object/],
    ['{"model":"chat",', /not valid JSON/],
    [{ messages: HELLO }, /"model"/],
    [{ model: 'chat' }, /"messages"/],
    [{ model: 'chat', messages: [] }, /"messages"/],
    [{ model: 'chat', messages: HELLO, stream: 'yes' }, /"stream"/],
  ])('%j is a 400 that names the cause', async (body, cause) => {
    const { proxy, a: upstream } = await startChain({ a });
    const response = await proxy.post('/v1/chat/completions', body);
    expect([response.status, upstream.calls.length]).toEqual([400, 0]);
    expect((await response.json()).error.message).toMatch(cause);
  });
});
