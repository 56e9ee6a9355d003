import { describe, expect, it } from 'vitest';
import { HELLO, startProxy } from '../support/proxy.js';
import { goesOn } from '../support/rest.js';
import { answers, inOrder, refuses, startUpstream } from '../support/upstream.js';

const CALLERS = {
  chat: ['/v1/chat/completions', { messages: HELLO }],
  responses: ['/v1/responses', { input: 'Hello' }],
  messages: ['/v1/messages', { messages: HELLO }],
};
const TARGETS = {
  chat: { type: 'vllm', endpoints: ['chat'], model: 'qwen3' },
  responses: { type: 'openai', endpoints: ['responses'], model: 'gpt-5' },
  messages: { type: 'anthropic', model: 'claude-sonnet-4-5' },
  gemini: { type: 'gemini', model: 'gemini-2.5-flash' },
};
const schema = {
  type: 'object',
  properties: { a: { type: 'string' } },
  required: ['a'],
  additionalProperties: false,
};
const asSchema = { type: 'json_schema', json_schema: { name: 'a', schema, strict: true } };

/** The bodies that a target is sent for one request. */
async function sent(
  caller,
  dialect,
  fields,
  request = {},
  { script = refuses(400, 'No.'), route, ...own } = {},
) {
  const { url, calls } = await startUpstream(script);
  const { model, ...provider } = { ...TARGETS[dialect], ...own };
  const proxy = await startProxy({
    providers: { p: { ...provider, base_url: url, keys: 'k' } },
    routes: { r: { targets: [{ provider: 'p', model, ...fields }], ...route } },
  });
  const [path, body] = CALLERS[caller];
  await (await proxy.post(path, { model: 'r', ...body, ...request })).text();
  return calls.map((call) => call.body);
}

const OWN = {
  chat: { max_completion_tokens: 77, temperature: 0.9, reasoning_effort: 'high' },
  responses: { max_output_tokens: 77, temperature: 0.9, reasoning: { effort: 'high' } },
  messages: { max_tokens: 77, temperature: 0.9, output_config: { effort: 'high' } },
};
const COMMON = { max_tokens: 4000, reasoning_effort: 'low', response_format: asSchema };
const SAMPLED = { temperature: 0.25, stop: ['END'], seed: 7, top_k: 5 };

describe.each(Object.keys(CALLERS))('for a caller of %s', (caller) => {
  describe.each([
    ['params', OWN[caller]],
    ['default_params', {}],
  ])('%s', (key, request) => {
    const bodyAt = async (dialect, fields) => (await sent(caller, dialect, { [key]: fields }, request))[0];

    it('reach a chat target as they are written', async () => {
      const fields = { ...COMMON, ...SAMPLED, thinking: { type: 'enabled' }, chat_template_kwargs: { a: 1 } };
      expect(await bodyAt('chat', fields)).toEqual({ model: 'qwen3', messages: HELLO, ...fields });
    });

    it('reach a Responses target', async () => {
      const body = await bodyAt('responses', {
        ...COMMON,
        seed: 7,
        truncation: 'auto',
        service_tier: 'flex',
      });
      expect(body).toMatchObject({
        max_output_tokens: 4000,
        reasoning: { effort: 'low' },
        text: { format: { type: 'json_schema', schema } },
        truncation: 'auto',
        service_tier: 'flex',
      });
      for (const name of [...Object.keys(COMMON), 'seed']) expect(body).not.toHaveProperty(name);
    });

    it('reach a Messages target, with no temperature while it thinks', async () => {
      expect(await bodyAt('messages', { ...COMMON, ...SAMPLED, inference_geo: 'us', store: true })).toEqual({
        model: 'claude-sonnet-4-5',
        messages: expect.any(Array),
        max_tokens: 4000,
        thinking: { type: 'enabled', budget_tokens: 2000 },
        output_config: { format: { type: 'json_schema', schema } },
        stop_sequences: ['END'],
        inference_geo: 'us',
      });
    });

    it('reach a Gemini target', async () => {
      const fields = {
        ...COMMON,
        ...SAMPLED,
        generationConfig: { mediaResolution: 'LOW' },
        service_tier: 'flex',
      };
      expect(await bodyAt('gemini', fields)).toEqual({
        contents: expect.any(Array),
        generationConfig: {
          ...{ maxOutputTokens: 4000, temperature: 0.25, stopSequences: ['END'], seed: 7, topK: 5 },
          responseMimeType: 'application/json',
          responseJsonSchema: schema,
          thinkingConfig: { includeThoughts: true, thinkingBudget: 1024 },
          mediaResolution: 'LOW',
        },
      });
    });
  });

  it("lets the caller's own values outrank defaults, under whichever names", async () => {
    const default_params = { max_tokens: 5, temperature: 0, reasoning_effort: 'low', top_p: 0.5 };
    const [body] = await sent(caller, 'chat', { default_params }, OWN[caller]);
    expect(body).toMatchObject({ max_tokens: 77, temperature: 0.9, reasoning_effort: 'high', top_p: 0.5 });
  });

  it("lets the caller's own effort outrank a default that turns thinking off", async () => {
    const own = { ...OWN[caller], ...(caller === 'messages' && { thinking: { type: 'adaptive' } }) };
    const [body] = await sent(caller, 'chat', { default_params: { thinking: { type: 'disabled' } } }, own);
    expect([body.reasoning_effort, body.thinking]).toEqual(['high', undefined]);
  });

  it("lowers a token limit to the target's max_output_tokens, and adds none", async () => {
    const limitIn = async (request) => {
      const [body] = await sent(caller, 'chat', { max_output_tokens: 50 }, request);
      return body.max_tokens ?? body.max_completion_tokens;
    };
    expect([await limitIn(OWN[caller]), await limitIn({})]).toEqual([50, undefined]);
  });

  it('drops a field that is null', async () => {
    const params = { max_tokens: null, temperature: null, reasoning_effort: null };
    expect(await sent(caller, 'chat', { params }, OWN[caller])).toEqual([
      { model: 'qwen3', messages: HELLO },
    ]);
  });

  it('asks for JSON of any shape as each target can', async () => {
    const params = { response_format: { type: 'json_object' } };
    const at = async (dialect) => (await sent(caller, dialect, { params }))[0];
    expect((await at('chat')).response_format).toEqual({ type: 'json_object' });
    expect((await at('responses')).text.format).toEqual({ type: 'json_object' });
    const { system, output_config } = await at('messages');
    expect([system[0].text, output_config]).toEqual([expect.stringContaining('JSON'), undefined]);
  });

  it('asks in chat for stop sequences, which Responses lacks', async () => {
    const [body] = await sent(caller, 'chat', { params: { stop: ['END'] } }, {}, { endpoints: undefined });
    expect(body).toMatchObject({ messages: HELLO, stop: ['END'] });
  });

  it('lets a repair drop a field that the target refuses', async () => {
    const refusal = refuses(400, "Unsupported parameter: 'temperature' is not supported with this model.", {
      param: 'temperature',
    });
    const script = inOrder(refusal, answers('Hi'));
    const bodies = await sent(caller, 'chat', { default_params: { temperature: 0.5 } }, {}, { script });
    expect(bodies.map(({ temperature }) => temperature)).toEqual([0.5, undefined]);
  });

  it('lets a repair drop a field that only chat has', async () => {
    const refusal = refuses(400, "Unsupported parameter: 'seed' is not supported with this model.", {
      param: 'seed',
    });
    const script = inOrder(refusal, answers('Hi'));
    const bodies = await sent(caller, 'chat', { params: { seed: 7 } }, {}, { script });
    expect(bodies.map(({ seed }) => seed)).toEqual([7, undefined]);
  });

  it('asks for a format only in the first leg of an answer', async () => {
    const script = inOrder(answers('{"a": "one', { finish: 'length' }), goesOn(' two"}'));
    const default_params = { response_format: { type: 'json_object' } };
    const bodies = await sent(caller, 'chat', { default_params }, {}, { script, route: { continuation: 1 } });
    expect(bodies.map((body) => body.response_format)).toEqual([{ type: 'json_object' }, undefined]);
  });
});
