import { describe, expect, it } from 'vitest';
import { chatTarget } from '../../../../providers/dialects/chat/index.js';
import {
  assistant,
  bodyOf,
  call,
  calling,
  jsonOf,
  result,
  system,
  tool,
  toolTurn,
  user,
  WEATHER,
} from './support.js';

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
const text = (words) => ({ type: 'text', text: words });
const thinker = { ...assistant('A'), reasoning_content: 'Hm' };
const signed = (value) => ({ ...call('a'), extra_content: { google: { thought_signature: value } } });
const SYSTEMS = [
  [system('A'), user('Hi'), system('B')],
  [system('A\n\nB'), user('Hi')],
];
const INTERRUPTED = [
  [...toolTurn('a'), user('Stop')],
  [...toolTurn('a'), assistant(ANY), user('Stop')],
];
const REPEATED = [
  [assistant('Yes?'), user('A'), user('B')],
  [user(ANY), assistant('Yes?'), user('A\n\nB')],
];
const SILENT = [
  [user('A'), assistant(''), user('B')],
  [user('A'), user('B')],
];
const NO_CALLS = [[{ ...assistant('A'), tool_calls: [] }], [assistant('A')]];
const THINKING = [[assistant([{ type: 'thinking', thinking: [text('Hm')] }, text('A')])], [assistant('A')]];
const NINE = toolTurn(expect.stringMatching(/^\w{9}$/));

describe('a refused history', () => {
  it.each([
    ['System message must be at the beginning.', ...SYSTEMS],
    ['Only user, assistant and tool roles are supported, got system.', ...SYSTEMS],
    ["Unexpected role 'system' after role 'user'", ...SYSTEMS],
    ['Only one system message is allowed', ...SYSTEMS],
    ["Unexpected role 'user' after role 'tool'", ...INTERRUPTED],
    ['conversation roles must alternate user and assistant roles except for tool calls', ...INTERRUPTED],
    ['After the (optional) system message(s), user and assistant roles should be alternating.', ...REPEATED],
    ['This model does not support successive user or assistant messages', ...REPEATED],
    ['System role not supported', [system('A'), user('B')], [user('A\n\nB')]],
    ['Conversation roles must alternate user/assistant', [system('A'), user('B')], [user('A\n\nB')]],
    ['messages[0].role: unknown variant `developer`', [{ role: 'developer', content: 'A' }], [system('A')]],
    ['Expected last role User or Tool but got assistant', [thinker], [thinker, user(ANY)]],
    ['Assistant message must have either content or tool_calls, but not none.', ...SILENT],
    ["the message at position 1 with role 'assistant' must not be empty", ...SILENT],
    [
      'text content is empty',
      [{ ...calling(call('a')), content: [text('')] }, result('a', '')],
      [calling(call('a')), result('a', ANY)],
    ],
    ["Invalid 'messages[1].tool_calls': empty array.", ...NO_CALLS],
    ['Empty tool_calls is not supported in message.', ...NO_CALLS],
    ['Tool call id was call_1 but must be a-z, A-Z, 0-9, with a length of 9.', toolTurn('call_1'), NINE],
    ["Invalid 'messages[1].tool_calls[0].id': string too long.", toolTurn('x'.repeat(50)), NINE],
    ['messages.1.content.0.tool_use.id: String should match pattern', toolTurn('functions.f:0'), NINE],
    ["Invalid value: 'thinking'. Supported values are: 'text' and 'refusal'.", ...THINKING],
    ['unsupported content[].type', ...THINKING],
    ['messages[0].content must be a string', [user([text('A'), text('B')])], [user('A\n\nB')]],
    ['invalid function arguments json string', [calling(call('a', ''))], [calling(call('a'))]],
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
    [
      "An assistant message with 'tool_calls' must be followed by tool messages",
      [calling(call('a'), call('b')), user('So?'), result('b'), result('gone', 'Rain')],
      [
        calling(call('a'), call('b')),
        result('b'),
        result('a', ANY),
        user('So?'),
        user(expect.stringContaining('Rain')),
      ],
    ],
  ])('is mended after "%s"', (complaint, messages, expected) => {
    const { json, body, apply } = mend({ messages }, complaint);
    expect(json.messages).toEqual(expected);
    expect(apply(body)).toBeUndefined();
  });

  it("is mended when a template's refusal comes as a server error, but not for an outage", () => {
    const failure = { reason: 'server_error' };
    expect(
      mend({ messages: SYSTEMS[0] }, 'Jinja: System message must be at the beginning', failure),
    ).toBeDefined();
    expect(mend({ messages: SYSTEMS[0] }, 'The system is down', failure)).toBeUndefined();
    expect(mend({}, THOUGHTS, failure)).toBeUndefined();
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
      { reasoning_effort: 'max' },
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

describe('a refused schema', () => {
  const schemaAfter = (parameters, complaint) =>
    mend({ tools: [tool('find', parameters)] }, complaint).json.tools[0].function.parameters;

  it('loses the union at its top', () => {
    const schema = { anyOf: [{ properties: { id: {} } }, { properties: { title: {} } }] };
    const flat = schemaAfter(
      schema,
      "schema must have type 'object' and not have 'oneOf'/'anyOf' at the top level",
    );
    expect(flat).toMatchObject({ type: 'object', properties: { id: {}, title: {} } });
    expect(flat).not.toHaveProperty('anyOf');
  });

  it('loses additionalProperties at every depth', () => {
    const closed = { type: 'object', additionalProperties: false };
    const open = schemaAfter(
      { ...closed, properties: { a: closed } },
      'additionalProperties is not supported',
    );
    expect(open).toEqual({ type: 'object', properties: { a: { type: 'object' } } });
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
