// Audio, images and the other calls that are routed by `model`, through OpenAI's SDK.
import { toFile } from 'openai';
import { describe, expect, test } from 'vitest';
import { AS_WEB, startPriced } from '../features/spend/support.js';
import { startChain } from '../support/proxy.js';
import { DONE, isDown, sendJson, sse } from '../support/upstream.js';

const BYTES = Buffer.from(Array.from({ length: 3000 }, (_, at) => at % 256));
const file = () => toFile(BYTES, 'clip.wav');
const json = (value) => (_call, response) => sendJson(response, 200, value);
const sends = (type, body) => (_call, response) =>
  response.writeHead(200, { 'content-type': type }).end(body);
const cut = (type, start) => (_call, response) =>
  response
    .writeHead(200, { 'content-type': type })
    .write(start, () => setImmediate(() => response.destroy()));
const formOf = ({ bytes, headers }) =>
  new Response(bytes, { headers: { 'content-type': headers['content-type'] } }).formData();
const model = 'chat';
const route = { retry: false };
const IMAGES = { data: [{ b64_json: 'AAAA' }] };
const SCORES = { results: [{ flagged: false }] };

test.each([
  [
    '/audio/transcriptions',
    { text: 'Hei' },
    async (sdk) => sdk.audio.transcriptions.create({ file: await file(), model }),
  ],
  [
    '/audio/translations',
    { text: 'Hi' },
    async (sdk) => sdk.audio.translations.create({ model, file: await file() }),
  ],
  ['/images/generations', IMAGES, (sdk) => sdk.images.generate({ model, prompt: 'A ferry' })],
  ['/images/edits', IMAGES, async (sdk) => sdk.images.edit({ image: await file(), prompt: 'Red', model })],
  ['/images/variations', IMAGES, async (sdk) => sdk.images.createVariation({ image: await file(), model })],
  [
    '/completions',
    { choices: [{ text: 'Hi', finish_reason: 'stop' }] },
    (sdk) => sdk.completions.create({ model, prompt: 'Say' }),
  ],
  [
    '/rerank',
    { results: [{ index: 0 }] },
    (sdk) => sdk.post('/rerank', { body: { model, query: 'q', documents: ['d'] } }),
  ],
])('%s fails over, and is counted', async (path, reply, ask) => {
  const { proxy, a, b } = await startChain({ a: isDown, b: json(reply) }, { route });
  expect(await ask(proxy.openai)).toEqual(reply);
  const [call] = b.calls;
  expect([a.calls.length, call.path]).toEqual([1, `/v1${path}`]);
  expect(call.body?.model ?? (await formOf(call)).get('model')).toBe('b-model');
  expect(await proxy.metric('fallbacks_total')).toBe(1);
});

test('a form passes byte for byte but for its model, even where a file spells one', async () => {
  const { proxy, a } = await startChain({ a: json({ text: 'Hi' }) });
  const part = (head, value) => `--b\r\nContent-Disposition: form-data; ${head}\r\n\r\n${value}\r\n`;
  const form = (name) =>
    `${part('name="file"; filename="a.wav"', 'name="model"\r\n\r\nchat')}${part('name="model"', name)}${part('name="x[]"', 'é')}--b--\r\n`;
  const headers = { 'content-type': 'multipart/form-data; boundary=b' };
  expect((await proxy.post('/audio/transcriptions', form('chat'), { headers })).status).toBe(200);
  expect(a.calls[0].text).toBe(form('a-model'));
  expect((await proxy.post('/v1/audio/transcriptions', form('chat').slice(0, -20), { headers })).status).toBe(
    400,
  );
});

describe('a reply that is not JSON', () => {
  const speak = async ({ openai }) =>
    Buffer.from(
      await (await openai.audio.speech.create({ model, input: 'Hi', voice: 'alloy' })).arrayBuffer(),
    );

  test('is relayed, after a failover', async () => {
    const { proxy } = await startChain({ a: isDown, b: sends('audio/mpeg', BYTES) }, { route });
    expect(await speak(proxy)).toEqual(BYTES);
  });

  test('fails loudly if audio is cut', async () => {
    await expect(
      speak((await startChain({ a: cut('audio/mpeg', BYTES) }, { route })).proxy),
    ).rejects.toThrow();
  });

  test('is asked of the next target if a transcript is cut', async () => {
    const { proxy } = await startChain(
      { a: cut('text/plain', 'Half'), b: sends('text/plain', 'Whole') },
      { route },
    );
    const request = { model, file: await file(), response_format: 'text' };
    expect(await proxy.openai.audio.transcriptions.create(request)).toBe('Whole');
  });

  test('makes the SDK throw if a stream of completions is cut', async () => {
    const piece = (finish_reason) => sse({ choices: [{ index: 0, text: 'Hi', finish_reason }] });
    const read = async (body) => {
      const { proxy } = await startChain({ a: sends('text/event-stream', body) }, { route });
      const texts = [];
      for await (const { choices } of await proxy.openai.completions.create({
        model,
        prompt: 'Say',
        stream: true,
      }))
        texts.push(choices[0].text);
      return texts;
    };
    expect(await read(piece(null) + piece('stop') + DONE)).toEqual(['Hi', 'Hi']);
    await expect(read(piece(null))).rejects.toThrow(/incomplete/);
  });
});

test('moderations fall back only to the same model', async () => {
  const { proxy, b } = await startChain(
    { a: isDown, b: json(SCORES), c: json(SCORES) },
    { route, targets: { c: { model: 'a-model' } } },
  );
  expect([await proxy.openai.moderations.create({ model, input: 'Hi' }), b.calls]).toEqual([SCORES, []]);
});

test('a catch-all chain of chat models passes the name through', async () => {
  const { proxy, a } = await startChain(
    { a: json(IMAGES) },
    { route: { targets: [] }, top: { routes: { '*': ['a/gpt-5.5'] } } },
  );
  await proxy.openai.images.generate({ model: 'gpt-image-1', prompt: 'A ferry' });
  expect(a.calls[0].body.model).toBe('gpt-image-1');
});

test('a call whose cost cannot be known is refused to a client with a budget', async () => {
  const { proxy, a } = await startPriced({ a: json(IMAGES) }, { web: { budget: { usd: 5, per: 'day' } } });
  const reply = await proxy.post('/v1/images/generations', { model, prompt: 'A ferry' }, AS_WEB);
  expect([reply.status, await reply.text(), a.calls]).toEqual([403, expect.stringContaining('budget'), []]);
});
