import Anthropic from '@anthropic-ai/sdk';
import { describe, expect, test } from 'vitest';
import { startChain, startProxy } from '../support/proxy.js';
import { answers, inOrder, isDown, sendJson, throttles } from '../support/upstream.js';

const anthropicOf = ({ url }, apiKey = 'any') => new Anthropic({ baseURL: url, apiKey, maxRetries: 0 });
const counts = (_call, response) => sendJson(response, 200, { input_tokens: 4242 });
const LONG = [{ role: 'user', content: 'The ferries stayed in port. '.repeat(200) }];

describe('a count of tokens', () => {
  const providers = { a: { type: 'anthropic' } };
  const count = async (proxy) =>
    (await anthropicOf(proxy).messages.countTokens({ model: 'chat', messages: LONG })).input_tokens;

  test('is relayed to a target that speaks the dialect, and is not billed', async () => {
    const { proxy, a } = await startChain({ a: counts }, { providers });
    expect(await count(proxy)).toBe(4242);
    expect(a.calls).toMatchObject([{ path: '/v1/messages/count_tokens' }]);
    expect(a.calls[0].body).toEqual({ model: 'a-model', messages: LONG });
    expect(await proxy.metric('tokens_total')).toBe(0);
  });

  test('is estimated where the target that would answer cannot count', async () => {
    const { proxy, a, b } = await startChain(
      { a: counts, b: counts },
      { providers: { b: { type: 'anthropic' } } },
    );
    expect(await count(proxy)).toSatisfy((tokens) => tokens > 1000 && tokens < 1600);
    expect([...a.calls, ...b.calls]).toEqual([]);
  });

  test.each([[isDown], [throttles(60)]])(
    'that fails is estimated, and is held against no one',
    async (fails) => {
      const { proxy, a } = await startChain(
        { a: inOrder(fails, counts) },
        { providers, route: { breaker: { failures: 1 } } },
      );
      expect(await count(proxy)).toBeLessThan(1600);
      expect([await count(proxy), a.calls.length]).toEqual([4242, 2]);
    },
  );

  test('answers Responses callers too', async () => {
    const ask = { model: 'chat', input: LONG };
    const native = await startChain({ a: counts });
    expect((await native.proxy.openai.responses.inputTokens.count(ask)).input_tokens).toBe(4242);
    expect(native.a.calls[0].path).toBe('/v1/responses/input_tokens');
    const { proxy } = await startChain({ a: counts }, { providers });
    expect(await proxy.openai.responses.inputTokens.count(ask)).toEqual({
      object: 'response.input_tokens',
      input_tokens: expect.toSatisfy((tokens) => tokens > 1000 && tokens < 1600),
    });
  });
});

describe('the pages', () => {
  const config = {
    providers: { a: { base_url: 'http://127.0.0.1:9/v1', keys: ['k'] } },
    routes: { 'claude-sonnet-5-5': ['a/m'], 'gpt-*': ['a/gpt-*'] },
    clients: { web: { key: 'web-key' } },
  };

  test("list the models in Anthropic's shape for its clients", async () => {
    const { models } = anthropicOf(await startProxy(config), 'web-key');
    expect((await models.list()).data).toMatchObject([{ type: 'model', id: 'claude-sonnet-5-5' }]);
    expect(await models.retrieve('gpt-5')).toMatchObject({ type: 'model', display_name: 'gpt-5' });
  });

  test("give Anthropic's clients errors in its envelope", async () => {
    const proxy = await startProxy(config);
    const errorOf = async (call) => (await call.catch((error) => error)).error;
    expect(await errorOf(anthropicOf(proxy).models.list())).toMatchObject({
      error: { type: 'authentication_error' },
    });
    expect(await errorOf(anthropicOf(proxy, 'web-key').models.retrieve('none'))).toMatchObject({
      type: 'error',
      error: { type: 'not_found_error' },
    });
  });
});

test("a request's list of models cannot take a client outside its routes", async () => {
  const clients = { web: { key: 'web-key', routes: ['chat'] } };
  const { proxy, a } = await startChain({ a: answers('Hi') }, { top: { clients } });
  const ask = (models) => proxy.chat({ models }, { headers: { authorization: 'Bearer web-key' } });
  expect(await ask(['a-model', 'dear/model'])).toMatchObject({ status: 403, error: { param: 'models' } });
  expect(a.calls).toEqual([]);
  expect((await ask(['a-model'])).text).toBe('Hi');
});
