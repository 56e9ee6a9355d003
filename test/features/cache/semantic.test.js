import { expect, test } from 'vitest';
import { startProxy } from '../../support/proxy.js';
import { hangs, isDown, sendJson, startUpstream } from '../../support/upstream.js';
import { asking, numbered, requestsIn, skippingClock, verdictOf } from './support.js';

const VECTORS = { 'Capital of France?': [10, 0], "France's capital?": [10, 1], 'Capital of Peru?': [10, 9] };
const gives = (embedding) => (_call, response) => sendJson(response, 200, { data: [{ embedding }] });
const embeds = (call, response) => gives(VECTORS[call.body.input])(call, response);

async function start(script = embeds, options) {
  const [model, embedder] = [await startUpstream(numbered), await startUpstream(script)];
  const providers = {
    m: { type: 'openai', base_url: model.url },
    e: { type: 'openai', base_url: embedder.url },
  };
  const cache = { ttl: '5m', semantic: { route: 'embed', threshold: 0.95 } };
  const routes = { chat: { targets: ['m/model'], cache }, embed: ['e/embedder'] };
  return { proxy: await startProxy({ providers, routes }, options), embedder };
}

test.each([false, true])('answers a question that means the same (stream: %s)', async (stream) => {
  const { proxy, embedder } = await start();
  const ask = (question) => proxy.chat({ ...asking(question), stream });
  await ask('Capital of France?');
  const alike = await ask("France's capital?");
  expect(alike.text).toBe('Answer number 1.');
  expect(alike.headers).toMatchObject({ 'x-understudy-cache': 'hit', 'x-understudy-similarity': '0.9950' });
  expect(requestsIn(proxy)[1]).toMatchObject({ attempts: [], consulted: [{ target: 'e/embedder' }] });
  expect((await ask('Capital of Peru?')).text).toBe('Answer number 2.');
  await ask('Capital of France?');
  expect(embedder.calls.map(({ body }) => body.input)).toEqual(Object.keys(VECTORS));
});

test('needs everything else to be the same, and the answer to be fresh', async () => {
  const clock = skippingClock();
  const { proxy } = await start(embeds, { clock });
  await proxy.chat(asking('Capital of France?'));
  const alike = asking("France's capital?");
  const replies = [
    await proxy.chat({ ...alike, temperature: 0 }),
    await proxy.chat({ messages: [{ role: 'system', content: 'Lie.' }, ...alike.messages] }),
    await proxy.chat(alike, { headers: { authorization: 'Bearer another' } }),
  ];
  clock.skip(300_000);
  replies.push(await proxy.chat(alike));
  expect(replies.map(verdictOf)).toEqual(Array(4).fill('miss'));
});

test.each([
  ['tools', { tools: [{ type: 'function', function: { name: 'f' } }] }],
  ['an image', asking([{ type: 'image_url', image_url: { url: 'data:image/png;base64,AA==' } }])],
  ['a long question', asking('x'.repeat(8001))],
  ['no question', { messages: [{ role: 'system', content: 'Speak.' }] }],
])('embeds nothing for a call with %s', async (_name, fields) => {
  const { proxy, embedder } = await start();
  expect((await proxy.chat(fields)).status).toBe(200);
  expect(embedder.calls).toEqual([]);
});

test.each([
  ['is down', isDown],
  ['hangs', hangs],
  ['gives zeros', gives([0, 0])],
  ['gives no numbers', gives(['a', null])],
])('is a miss when the embedder %s', async (_name, script) => {
  const { proxy, embedder } = await start(script);
  const reply = await proxy.chat(asking('Capital of France?'));
  expect([reply.text, verdictOf(reply), embedder.calls.length]).toEqual(['Answer number 1.', 'miss', 1]);
  expect(reply.headers['x-understudy-attempts']).toBe('1');
});
