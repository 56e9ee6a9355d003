import { describe, expect, it } from 'vitest';
import { chatTarget } from '../../../../providers/dialects/chat/index.js';
import { assistant, bodyOf, call, calling, jsonOf, WEATHER } from './support.js';

/** The first workaround that answers a refusal and changes the request, with what it makes of it. */
function mend(request, message, failure = {}) {
  for (const workaround of chatTarget.workarounds) {
    const isAnswered = workaround.answers({ reason: 'bad_request', message, ...failure });
    const body = isAnswered && workaround.apply(bodyOf(request));
    if (body) return { ...workaround, json: jsonOf(body), body };
  }
  return undefined;
}

const THOUGHTS = 'The `reasoning_content` in the thinking mode must be passed back to the API.';
const ANY = expect.any(String);
const thinker = { ...assistant('A'), reasoning_content: 'Hm' };
const signed = (value) => ({ ...call('a'), extra_content: { google: { thought_signature: value } } });

describe('a refused history', () => {
  it.each([
    [
      "'messages.0': property 'reasoning_content' is unsupported",
      [{ ...thinker, audio: null }],
      [assistant('A')],
    ],
    ['The thought signature is corrupted.', [calling(signed('old'))], [calling(call('a'))]],
    ['Function call is missing a thought_signature', [calling(call('a'))], [calling(signed(ANY))]],
    [
      THOUGHTS,
      [{ ...assistant('A'), reasoning_content: '' }],
      [{ ...assistant('A'), reasoning_content: ' ' }],
    ],
  ])('is mended after "%s"', (complaint, messages, expected) => {
    const { json, body, apply } = mend({ messages }, complaint);
    expect(json.messages).toEqual(expected);
    expect(apply(body)).toBeUndefined();
  });
});

describe('a refused field', () => {
  it.each([
    ['Model grok-4 does not support parameter reasoningEffort.', 'reasoning_effort', 'low'],
    ['Unrecognized request argument supplied: reasoning_effort', 'reasoning_effort', 'low'],
    ['"llama3" does not support thinking', 'reasoning_effort', 'low'],
    ['{"loc":["body","stream_options"],"msg":"Extra inputs are not permitted"}', 'stream_options', {}],
    ['Invalid JSON payload received. Unknown name "store": Cannot find field.', 'store', false],
    ["property 'metadata' is unsupported", 'metadata', {}],
  ])('is dropped for good after "%s"', (complaint, name, value) => {
    const { json, isLasting } = mend({ stream: true, [name]: value }, complaint);
    expect([name in json, isLasting]).toEqual([false, true]);
  });

  it.each([
    [
      "Unsupported value: 'reasoning_effort' does not support 'none'.",
      { reasoning_effort: 'none' },
      { reasoning_effort: 'low' },
    ],
    [
      'reasoning_effort must be one of low, medium, high',
      { reasoning_effort: 'xhigh' },
      { reasoning_effort: 'high' },
    ],
    [
      'Function tools with reasoning_effort are not supported',
      { tools: [WEATHER] },
      { reasoning_effort: 'none' },
    ],
    [
      'Thinking mode does not support this tool_choice',
      { tool_choice: 'required' },
      { thinking: { type: 'disabled' } },
    ],
    [THOUGHTS, { messages: [thinker] }, { thinking: { type: 'disabled' } }],
    ['enable_thinking must be set to false for non-streaming calls', {}, { enable_thinking: false }],
  ])('is changed after "%s", and only in requests like this one', (complaint, request, expected) => {
    const { json, body, apply, isLasting } = mend(request, complaint);
    expect(json).toMatchObject(expected);
    expect(apply(body)).toBeUndefined();
    if (isLasting) expect(apply(bodyOf({ stream: true, reasoning_effort: 'medium' }))).toBeUndefined();
  });

  it('is dropped only where it is idle, if that was the complaint', () => {
    const { json, apply } = mend(
      { stream_options: {} },
      "'stream_options' is only allowed when 'stream' is enabled.",
    );
    expect(json).not.toHaveProperty('stream_options');
    expect(apply(bodyOf({ stream: true, stream_options: {} }))).toBeUndefined();
  });

  it.each([
    [
      'Function tools with reasoning_effort are not supported',
      { tools: [WEATHER], reasoning_effort: 'high' },
    ],
    ['reasoning_effort must be one of low, medium, high', { reasoning_effort: 'hgih' }],
    ["Unsupported parameter: 'parallel_tool_calls'", { tools: [WEATHER], parallel_tool_calls: false }],
    ["Unsupported parameter: 'response_format'", { response_format: { type: 'json_object' }, user: 'u' }],
  ])('stays after "%s", since it bears on the answer', (complaint, request) => {
    expect(mend(request, complaint)).toBeUndefined();
  });
});

it.each([
  ['This model is only supported in v1/responses and not in v1/chat/completions.', 'responses'],
  ['This is not a chat model and thus not supported in the v1/chat/completions endpoint.', 'responses'],
  ['Function tools with reasoning_effort are not supported for this model', 'responses'],
  ['Streamed responses are not supported', undefined],
])('"%s" redirects to %s', (message, dialect) => {
  expect(chatTarget.redirect({ reason: 'bad_request', message })).toBe(dialect);
});
