import { describe, expect, it, vi } from 'vitest';
import { BadRequest, Body } from '../../src/core/index.js';
import { call, calling, remedy, result, send, target, toolTurn, user } from './outbound.js';

describe('a request that needs no fix', () => {
  const text = (model) =>
    `{ "x": 12345678901234567890, "model": "${model}", "messages": [ {"role":"assistant","tool_calls":[{"id":"abcDEF123"}], "reasoning_content": ""}, {"role":"tool", "tool_call_id":"abcDEF123"} ] }`;

  it.each(['openai', 'azure', 'deepseek', 'minimax', 'vllm'])('changes only in its model, on %s', (type) => {
    expect(send(`${type}/m`, text('chat')).text).toBe(text('m'));
  });

  it.each(['openai/gpt-5', 'groq/m', 'xai/m'])('is not parsed, on %s', (id) => {
    const body = Body.of({ model: 'chat', max_tokens: 5, messages: toolTurn('call_1') });
    const get = vi.spyOn(body, 'get');
    send(id, body);
    expect(get).not.toHaveBeenCalledWith('messages');
  });

  it.each(['responses', 'embeddings'])('is every request to %s', (endpoint) => {
    const sent = send('mistral/m', '{"model":"a","user":"u","seed":1}', { endpoint });
    expect(sent).toMatchObject({ path: `/v1/${endpoint}`, text: '{"model":"m","user":"u","seed":1}' });
  });
});

describe('the history', () => {
  it.each([
    ['mistral/m', 'call_abc', /^[a-z0-9]{9}$/],
    ['openai/m', 'x'.repeat(41), /^[a-z0-9]{9}$/],
    ['openai/m', 'x'.repeat(40), /^x{40}$/],
    ['vllm/m', 'functions.weather:0', /^functions\.weather:0$/],
  ])('on %s gets an id for %s that call and result share', (id, given, expected) => {
    const [, asked, answered] = send(id, { messages: toolTurn(given) }).json.messages;
    expect(asked.tool_calls[0].id).toMatch(expected);
    expect(answered.tool_call_id).toBe(asked.tool_calls[0].id);
  });

  it('keeps apart ids that differ only at the end', () => {
    const messages = [calling(call('call_long_1'), call('call_long_2')), result('call_long_1')];
    const [first, second] = send('mistral/m', { messages }).json.messages[0].tool_calls;
    expect(first.id).not.toBe(second.id);
  });

  it('has the developer role only on OpenAI and Azure', () => {
    const messages = [{ role: 'developer', content: 'Be brief' }];
    const roles = ['openai', 'azure', 'deepseek'].map(
      (type) => send(`${type}/m`, { messages }).json.messages[0].role,
    );
    expect(roles).toEqual(['developer', 'developer', 'system']);
  });

  it('has one system message on MiniMax', () => {
    const messages = [{ role: 'system', content: 'A' }, user('Hi'), { role: 'developer', content: 'B' }];
    expect(send('minimax/m', { messages }).json.messages).toEqual([
      { role: 'system', content: 'A\n\nB' },
      user('Hi'),
    ]);
  });

  it('has reasoning_content on each assistant turn of a DeepSeek tool loop', () => {
    const messages = [...toolTurn('a'), { role: 'assistant', content: 'Sunny', reasoning: 'Hm' }];
    const thoughts = send('deepseek/m', { messages }).json.messages.map(
      (message) => message.reasoning_content,
    );
    expect(thoughts).toEqual([undefined, '', undefined, 'Hm']);
  });

  const marked = [
    user([{ type: 'text', text: 'Hi', cache_control: { type: 'ephemeral' } }]),
    { ...calling({ ...call('abcdefghi'), extra_content: {} }), thinking_blocks: [] },
  ];
  const bare = [user([{ type: 'text', text: 'Hi' }]), calling(call('abcdefghi'))];

  it.each(['groq/m', 'mistral/m', 'azure/m', 'openai/gpt-4.1'])('loses vendor fields on %s', (id) => {
    expect(send(id, { messages: marked }).json.messages).toEqual(bare);
  });

  it.each(['openrouter/m', 'openai/gemini-3-pro'])('keeps vendor fields on %s, which may use them', (id) => {
    expect(send(id, { messages: marked }).json.messages).toEqual(marked);
  });

  it('loses thoughts and echoed fields on Groq, but not the words of a refusal', () => {
    const messages = [
      { role: 'assistant', content: null, refusal: 'No', annotations: [], reasoning_content: 'Hm' },
    ];
    expect(send('groq/m', { messages }).json.messages).toEqual([{ role: 'assistant', content: 'No' }]);
  });

  it('is left for the provider to judge when its shapes are odd', () => {
    const messages = [
      { role: 'tool', tool_call_id: 7, tool_calls: [null, 1], content: [null], refusal: null },
    ];
    expect(send('mistral/m', { messages }).json.messages[0].tool_calls).toEqual([null, 1]);
  });
});

describe('top-level fields', () => {
  it.each([
    ['openai/gpt-5.1', 'max_tokens', 'max_completion_tokens'],
    ['azure/o3-mini', 'max_tokens', 'max_completion_tokens'],
    ['azure/gpt-35-turbo', 'max_tokens', 'max_tokens'],
    ['openai/gpt-4o', 'max_tokens', 'max_tokens'],
    ['openai/qwen3', 'max_completion_tokens', 'max_completion_tokens'],
    ['mistral/small', 'max_completion_tokens', 'max_tokens'],
    ['openrouter/openai/gpt-5', 'max_completion_tokens', 'max_completion_tokens'],
  ])('on %s, %s goes as %s', (id, given, expected) => {
    const { model, messages, ...rest } = send(id, { [given]: 9 }).json;
    expect(rest).toEqual({ [expected]: 9 });
  });

  it('are renamed or dropped for Mistral, unless they bear on the answer', () => {
    const request = { seed: 1, user: 'u', store: true, logit_bias: { 1: 2 }, stream: true };
    const { model, messages, ...rest } = send(target('mistral/m', { streamUsage: true }), request).json;
    expect(rest).toEqual({ random_seed: 1, logit_bias: { 1: 2 }, stream: true });
  });

  it('ask for usage on streams only, when the provider is set to', () => {
    const to = target('openai/m', { streamUsage: true });
    const { json } = send(to, { stream: true, stream_options: { other: 1 } });
    expect(json.stream_options).toEqual({ other: 1, include_usage: true });
    expect(send(to).json).not.toHaveProperty('stream_options');
  });
});

describe('Azure', () => {
  const DATED = '2024-10-21';
  it.each([
    ['', undefined, 'chat', '/openai/v1/chat/completions'],
    ['/openai', undefined, 'embeddings', '/openai/v1/embeddings'],
    ['/openai/v1', 'preview', 'responses', '/openai/v1/responses?api-version=preview'],
    ['/gateway', undefined, 'chat', '/gateway/chat/completions'],
    ['', DATED, 'chat', `/openai/deployments/a%2F..%3Fb/chat/completions?api-version=${DATED}`],
    ['/openai', DATED, 'embeddings', `/openai/deployments/a%2F..%3Fb/embeddings?api-version=${DATED}`],
    ['/openai/v1', DATED, 'chat', `/openai/deployments/a%2F..%3Fb/chat/completions?api-version=${DATED}`],
    ['/openai/deployments/d', DATED, 'chat', `/openai/deployments/d/chat/completions?api-version=${DATED}`],
    ['/openai/deployments/d', DATED, 'responses', `/openai/responses?api-version=${DATED}`],
  ])('at "%s" with version %s serves %s at %s', (basePath, apiVersion, endpoint, path) => {
    expect(send(target('azure/a/..?b', { basePath, apiVersion }), {}, { endpoint }).path).toBe(path);
  });

  it.each(['..', '\ud800'])('refuses the model name %j', (model) => {
    expect(() => send(target(`azure/${model}`, { apiVersion: DATED }))).toThrow(BadRequest);
  });

  it('takes a key in api-key, and an Entra token as a bearer token', () => {
    expect(send('azure/m').headers).toEqual({ 'api-key': 'secret' });
    expect(send('azure/m', {}, { key: 'eyJa.b.c' }).headers).toEqual({ authorization: 'Bearer eyJa.b.c' });
  });
});

describe('a remedy', () => {
  const THOUGHTS = 'The `reasoning_content` in the thinking mode must be passed back to the API.';
  const thinker = { role: 'assistant', content: 'A', reasoning_content: 'Hm' };

  it.each([
    [THOUGHTS, 'thinking', { type: 'disabled' }],
    ['Thinking mode does not support this tool_choice', 'thinking', { type: 'disabled' }],
    ['Function tools with reasoning_effort are not supported', 'reasoning_effort', 'none'],
    ['parameter.enable_thinking must be set to false for non-streaming calls', 'enable_thinking', false],
    [
      "'messages.0': property 'reasoning_content' is unsupported",
      'messages',
      [{ role: 'assistant', content: 'A' }],
    ],
    ['Expected last role User or Tool but got assistant', 'messages', [thinker, user(expect.any(String))]],
  ])('answers "%s" once', (complaint, field, value) => {
    const cured = remedy('deepseek/m', { messages: [thinker] }, complaint);
    expect(cured.get(field)).toEqual(value);
    expect(remedy('deepseek/m', cured, complaint)).toBeUndefined();
  });

  it('tries blank thoughts first where the preset did not send them', () => {
    const cured = remedy('openai/deepseek-chat', { messages: toolTurn('a') }, THOUGHTS);
    expect(cured.messages[1].reasoning_content).toBe('');
    expect(cured.has('thinking')).toBe(false);
  });

  it('is not offered for an outage', () => {
    expect(remedy('deepseek/m', {}, THOUGHTS, { reason: 'server_error' })).toBeUndefined();
  });
});
