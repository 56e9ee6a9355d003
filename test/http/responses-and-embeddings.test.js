import { describe, expect, test } from 'vitest';
import { startChain } from '../support/proxy.js';
import { inOrder, isDown, refuses, sendJson, sse } from '../support/upstream.js';

const route = { retry: false };

describe('responses', () => {
  const event = (type, fields) => `event: ${type}\n${sse({ type, ...fields })}`;
  const responseOf = ({ key, number }, status) => ({
    id: `resp_${key}_${number}`,
    object: 'response',
    status,
    output: [],
    usage: { input_tokens: 3, output_tokens: 4 },
  });
  const created = (call) => event('response.created', { response: responseOf(call, 'in_progress') });
  const delta = event('response.output_text.delta', { delta: 'Hi' });
  const whole = (call) =>
    created(call) + delta + event('response.completed', { response: responseOf(call, 'completed') });
  const failed = event('response.failed', {
    response: { status: 'failed', error: { code: 'server_error', message: 'Broke.' } },
  });
  const streams = (make) => (call, response) =>
    response.writeHead(200, { 'content-type': 'text/event-stream' }).end(make(call));
  const responds = (call, response) =>
    call.body.stream
      ? streams(whole)(call, response)
      : sendJson(response, 200, responseOf(call, 'completed'));
  const ask = { model: 'chat', input: 'Hello' };

  test('are relayed unchanged, and a failure before the first output is invisible', async () => {
    const { proxy, b } = await startChain(
      { a: streams((call) => created(call) + failed), b: responds },
      { route },
    );
    expect(await (await proxy.post('/v1/responses', { ...ask, stream: true })).text()).toBe(
      whole(b.calls[0]),
    );
    expect(b.calls[0]).toMatchObject({ path: '/v1/responses', body: { ...ask, model: 'b-model' } });
    expect(await proxy.metric('tokens_total', { provider: 'b' })).toBe(7);
  });

  test('that failed inside a 200 fall back, past targets that do not speak them', async () => {
    const a = (_call, response) =>
      sendJson(response, 200, {
        status: 'failed',
        output: [],
        error: { code: 'server_error', message: 'Broke.' },
      });
    const { proxy, b } = await startChain(
      { a, b: responds, c: responds },
      { route, providers: { b: { endpoints: ['embeddings'] } } },
    );
    expect([(await proxy.openai.responses.create(ask)).id, b.calls.length]).toEqual([
      'resp_sk-c-0123456789_1',
      0,
    ]);
  });

  test.each([[failed], ['']])('make the SDK throw if they end in %j after output', async (ending) => {
    const { proxy } = await startChain({ a: streams((call) => created(call) + delta + ending) });
    const types = [];
    const read = async () => {
      for await (const { type } of await proxy.openai.responses.create({ ...ask, stream: true }))
        types.push(type);
    };
    await expect(read()).rejects.toThrow(/incomplete/);
    expect(types).toEqual(['response.created', 'response.output_text.delta']);
  });

  test.each([false, true])(
    'stay with the provider and key that made the previous one (stream: %s)',
    async (stream) => {
      const scripts = { a: inOrder(isDown, responds), b: inOrder(responds, responds, responds, isDown) };
      const { proxy, a, b } = await startChain(scripts, {
        route,
        providers: { b: { keys: ['one', 'two', 'three'] } },
      });
      await (await proxy.post('/v1/responses', { ...ask, stream })).text();
      const follow = () => proxy.post('/v1/responses', { ...ask, previous_response_id: 'resp_one_1' });
      expect([(await follow()).status, (await follow()).status, (await follow()).status]).toEqual([
        200, 200, 503,
      ]);
      expect([a.calls.length, b.calls.map(({ key }) => key)]).toEqual([1, ['one', 'one', 'one', 'one']]);
    },
  );
});

describe('embeddings', () => {
  const embeds = ({ body }, response) => {
    const data = [body.input]
      .flat()
      .map((text, index) => ({ object: 'embedding', index, embedding: [Number(text)] }));
    sendJson(response, 200, {
      object: 'list',
      model: body.model,
      data: data.reverse(),
      usage: { prompt_tokens: data.length, total_tokens: data.length },
    });
  };
  const embed = (proxy, input, model = 'chat') =>
    proxy.openai.embeddings.create({ model, input, encoding_format: 'float' });
  const numbers = (count) => Array.from({ length: count }, (_, at) => String(at));

  test('fall back only to the same model, or to one declared equivalent', async () => {
    const scripts = { a: isDown, b: embeds, c: inOrder(embeds, isDown), d: inOrder(embeds, isDown) };
    const { proxy, b } = await startChain(scripts, {
      route,
      targets: { c: { model: 'a-model' }, d: { equivalent_to: 'a-model' } },
    });
    expect([(await embed(proxy, '1')).model, (await embed(proxy, '1')).model]).toEqual([
      'a-model',
      'd-model',
    ]);
    await expect(embed(proxy, '1')).rejects.toMatchObject({ status: 503 });
    expect(b.calls).toHaveLength(0);
  });

  test.each([
    [refuses(413, 'Payload too large.')],
    [refuses(400, 'batch size is invalid, it should not be larger than 10.')],
    [refuses(400, "Invalid 'input': array length must be 10 or less.")],
  ])('are split when a batch is too large, and rejoined in order', async (refusal) => {
    const { proxy } = await startChain({
      a: (call, response) => (call.body.input.length > 10 ? refusal : embeds)(call, response),
    });
    const { data, usage } = await embed(proxy, numbers(45));
    expect(data.map(({ index, embedding }) => [index, embedding[0]])).toEqual(
      numbers(45).map((_, at) => [at, at]),
    );
    expect([usage.total_tokens, await proxy.metric('requests_total')]).toEqual([45, 1]);
  });

  test("give the provider's error, after few calls, when splitting does not help", async () => {
    const { proxy, a } = await startChain({
      a: refuses(400, "This model's maximum context length is 8192 tokens."),
    });
    await expect(embed(proxy, numbers(1024))).rejects.toMatchObject({ status: 400 });
    expect(a.calls.length).toBeLessThanOrEqual(21);
  });

  test('that are fewer than the inputs are no answer', async () => {
    const { proxy } = await startChain(
      { a: (call, response) => embeds({ body: { ...call.body, input: ['1'] } }, response) },
      { route },
    );
    await expect(embed(proxy, numbers(2))).rejects.toThrow(/1 embeddings for 2 inputs/);
  });

  test('keep their own model under a catch-all chain of chat models', async () => {
    const { proxy, config } = await startChain({ a: embeds });
    await proxy.reload({ ...config, routes: { '*': ['a/big-chat'] } });
    expect((await embed(proxy, '1', 'text-embedding-3-small')).model).toBe('text-embedding-3-small');
  });
});
