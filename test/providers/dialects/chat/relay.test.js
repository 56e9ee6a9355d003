import { describe, expect, it, vi } from 'vitest';
import { chatTarget } from '../../../../providers/dialects/chat/index.js';
import { packSignature } from '../../../../providers/dialects/common/signatures.js';
import { Body } from '../../../../src/core/index.js';
import { call, calling, outbound, relayed, result, toolTurn, user } from './support.js';

describe('a request that needs no fix', () => {
  const text = (model) =>
    `{ "x": 12345678901234567890, "model": "${model}", "messages": [ {"role":"assistant","tool_calls":[{"id":"abcDEF123"}], "reasoning_content": "Hm"}, {"role":"tool", "tool_call_id":"abcDEF123"} ] }`;

  it.each(['openai', 'azure', 'deepseek', 'minimax', 'vllm'])('changes only in its model, on %s', (type) => {
    expect(String(chatTarget.relay(outbound(`${type}/m`, text('chat'))).body.bytes())).toBe(text('m'));
  });

  it.each(['openai/gpt-5', 'groq/m', 'xai/m'])('is not parsed, on %s', (id) => {
    const body = Body.of({ model: 'chat', max_tokens: 5, messages: toolTurn('call_1') });
    const get = vi.spyOn(body, 'get');
    relayed(id, body);
    expect(get).not.toHaveBeenCalledWith('messages');
  });
});

describe('the history', () => {
  it.each([
    ['mistral/m', 'call_abc', /^[a-z0-9]{9}$/],
    ['openai/m', 'x'.repeat(41), /^[a-z0-9]{9}$/],
    ['openai/m', 'x'.repeat(40), /^x{40}$/],
    ['vllm/m', 'functions.weather:0', /^functions\.weather:0$/],
  ])('on %s gets an id for %s that call and result share', (id, given, expected) => {
    const [, asked, answered] = relayed(id, { messages: toolTurn(given) }).messages;
    expect(asked.tool_calls[0].id).toMatch(expected);
    expect(answered.tool_call_id).toBe(asked.tool_calls[0].id);
  });

  it('keeps apart ids that differ only at the end', () => {
    const messages = [calling(call('call_long_1'), call('call_long_2')), result('call_long_1')];
    const [first, second] = relayed('mistral/m', { messages }).messages[0].tool_calls;
    expect(first.id).not.toBe(second.id);
  });

  it('has the developer role only on OpenAI and Azure', () => {
    const messages = [{ role: 'developer', content: 'Be brief' }];
    const roles = ['openai', 'azure', 'deepseek'].map(
      (type) => relayed(`${type}/m`, { messages }).messages[0].role,
    );
    expect(roles).toEqual(['developer', 'developer', 'system']);
  });

  it('has one system message on MiniMax', () => {
    const messages = [{ role: 'system', content: 'A' }, user('Hi'), { role: 'developer', content: 'B' }];
    expect(relayed('minimax/m', { messages }).messages).toEqual([
      { role: 'system', content: 'A\n\nB' },
      user('Hi'),
    ]);
  });

  it.each(['deepseek/m', 'moonshot/m'])(
    'has reasoning_content on each assistant turn of a tool loop, on %s',
    (id) => {
      const messages = [...toolTurn('a'), { role: 'assistant', content: 'Sunny', reasoning: 'Hm' }];
      const thoughts = relayed(id, { messages }).messages.map((message) => message.reasoning_content);
      expect(thoughts).toEqual([undefined, ' ', undefined, 'Hm']);
    },
  );

  const marked = [
    user([{ type: 'text', text: 'Hi', cache_control: { type: 'ephemeral' } }]),
    { ...calling({ ...call('abcdefghi'), extra_content: {} }), thinking_blocks: [] },
  ];
  const bare = [user([{ type: 'text', text: 'Hi' }]), calling(call('abcdefghi'))];

  it.each(['groq/m', 'mistral/m', 'azure/m', 'openai/gpt-4.1'])('loses vendor fields on %s', (id) => {
    expect(relayed(id, { messages: marked }).messages).toEqual(bare);
  });

  it.each(['openrouter/m', 'openai/gemini-3-pro'])('keeps vendor fields on %s, which may use them', (id) => {
    expect(relayed(id, { messages: marked }).messages).toEqual(marked);
  });

  it('loses thoughts and echoed fields on Groq, but not the words of a refusal', () => {
    const messages = [
      { role: 'assistant', content: null, refusal: 'No', annotations: [], reasoning_content: 'Hm' },
    ];
    expect(relayed('groq/m', { messages }).messages).toEqual([{ role: 'assistant', content: 'No' }]);
  });

  it("loses the signatures that we packed, and keeps a gateway's own", () => {
    const packed = {
      type: 'reasoning.encrypted',
      data: packSignature({ dialect: 'responses', value: 'v' }, 'chat'),
    };
    const own = { type: 'reasoning.encrypted', data: 'c2VhbGVk' };
    const turn = (...details) => ({ role: 'assistant', content: 'A', reasoning_details: details });
    const { messages } = relayed('openrouter/m', { messages: [turn(packed), turn(packed, own)] });
    expect(messages).toEqual([{ role: 'assistant', content: 'A' }, turn(own)]);
  });

  it('is left for the provider to judge when its shapes are odd', () => {
    const messages = [
      { role: 'tool', tool_call_id: 7, tool_calls: [null, 1], content: [null], refusal: null },
    ];
    expect(relayed('mistral/m', { messages }).messages[0].tool_calls).toEqual([null, 1]);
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
    const { model, messages, ...rest } = relayed(id, { [given]: 9 });
    expect(rest).toEqual({ [expected]: 9 });
  });

  it('name the limit as an error taught, whatever the guess', () => {
    const learned = { renamed: { max_completion_tokens: 'max_tokens' } };
    expect(relayed('openai/gpt-5', { max_completion_tokens: 9 }, { learned }).max_tokens).toBe(9);
  });

  it('are renamed or dropped for Mistral, unless they bear on the answer', () => {
    const request = { seed: 1, user: 'u', store: true, logit_bias: { 1: 2 }, stream: true };
    const { model, messages, ...rest } = relayed('mistral/m', request, { streamUsage: true });
    expect(rest).toEqual({ random_seed: 1, logit_bias: { 1: 2 }, stream: true });
  });

  it('ask for usage on streams only, when the provider is set to', () => {
    const settings = { streamUsage: true };
    const json = relayed('openai/m', { stream: true, stream_options: { other: 1 } }, settings);
    expect(json.stream_options).toEqual({ other: 1, include_usage: true });
    expect(relayed('openai/m', {}, settings)).not.toHaveProperty('stream_options');
  });
});
