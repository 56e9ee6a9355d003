import { expect, test } from 'vitest';
import { startProxy } from '../support/proxy.js';

const local = (context_window, more) => ({
  provider: 'local',
  model: `m${context_window}`,
  context_window,
  ...more,
});

async function start() {
  const at = { base_url: 'http://127.0.0.1:9/v1', keys: 'sk-test-0123456789' };
  const proxy = await startProxy({
    providers: { local: { type: 'vllm', ...at }, openai: at, anthropic: at },
    routes: {
      own: [local(80_000, { max_output_tokens: 4000 }), local(8000)],
      pool: [{ group: [local(64_000), local(32_000)] }],
      unknown: ['local/m'],
      'claude-*': ['anthropic/claude-*'],
    },
  });
  const get = async (path, headers) => (await fetch(proxy.url + path, { headers })).json();
  return { ...proxy, get };
}

test("the model list has the primary's limits, under each name that clients read", async () => {
  const [own, pool, unknown] = (await (await start()).get('/v1/models')).data;
  expect(own).toMatchObject({
    context_length: 80_000,
    max_model_len: 80_000,
    max_input_tokens: 80_000,
    max_output_tokens: 4000,
    max_completion_tokens: 4000,
  });
  expect(pool.context_length).toBe(32_000);
  expect(unknown).toEqual({ id: 'unknown', object: 'model', created: 0, owned_by: 'understudy' });
});

test("Anthropic's clients get its names, and a hosted model has its published limits", async () => {
  const { get } = await start();
  const headers = { 'anthropic-version': '2023-06-01' };
  expect(await get('/v1/models/claude-haiku-4-5', headers)).toMatchObject({
    max_input_tokens: 200_000,
    max_tokens: 64_000,
  });
  expect(await get('/v1/models/unknown', headers)).toMatchObject({
    max_input_tokens: null,
    max_tokens: null,
  });
});

test('Codex, and no other client, gets the list that it decodes', async () => {
  const { get } = await start();
  expect((await get('/v1/models?client_version=0.177.3')).models).toEqual([]);
  expect(await get('/v1/models')).not.toHaveProperty('models');
});

test('the probes by which a client tells what kind of server this is get a 404, and are not logged', async () => {
  const { url, post, logs } = await start();
  const paths = ['/api/v1/models', '/api/tags', '/v1/props', '/props', '/version'];
  const replies = await Promise.all([...paths.map((path) => fetch(url + path)), post('/api/show', {})]);
  expect(replies.map(({ status }) => status)).toEqual(Array(6).fill(404));
  await fetch(`${url}/wrong`);
  await expect.poll(() => logs.filter(({ error }) => error === 'unknown_url').length).toBe(1);
});
