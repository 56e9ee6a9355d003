import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { messagesEndpoint } from '../../../../providers/dialects/messages/index.js';
import { Answer, eventsOf as eventsOfPart, textPart } from '../../../../src/core/index.js';
import { eventsOf, messageOf } from '../../fakes/anthropic.js';
import {
  assemble,
  assistant,
  bodyOf,
  callPart,
  dataIn,
  framesOf,
  READINGS,
  read,
  readerFor,
  text,
  thought,
  use,
  WEATHER,
} from './support.js';

const USAGE = { prompt: 100, cached: 80, cacheWrite: 5, completion: 20, reasoning: 0, estimated: false };
const STOP = { kind: 'finish', reason: 'stop' };
const writerFor = (request = { tools: [WEATHER] }) =>
  messagesEndpoint.writer({ id: 'call-1', body: bodyOf(request) });
const told = (parts, finish = STOP) => [
  { kind: 'start', id: 'chatcmpl-1', model: 'other' },
  ...parts.flatMap(eventsOfPart),
  { kind: 'usage', usage: USAGE },
  finish,
];
const reasoning = (words, signature) => ({ kind: 'reasoning', text: words, signature });

function stream(writer, events) {
  const { finish, usage } = Answer.of(events);
  return events.map((event) => writer.write(event)).join('') + writer.end(finish, usage);
}

describe.each([
  ['whole', (events, request) => JSON.parse(writerFor(request).whole(Answer.of(events)))],
  ['streamed', (events, request) => assemble(stream(writerFor(request), events))],
])('an answer, %s', (_, write) => {
  it('has text, calls, the model that was asked for, and input tokens without the cached', async () => {
    const parts = [textPart('Let me look.'), callPart('a', '{"city":"Oslo"}'), callPart('', '')];
    expect(await write(told(parts, { kind: 'finish', reason: 'tool_calls' }))).toMatchObject({
      id: 'msg_call1',
      model: 'chat',
      content: [text('Let me look.'), use('a', { city: 'Oslo' }), use(expect.stringMatching(/^call_\w+$/))],
      stop_reason: 'tool_use',
      usage: {
        input_tokens: 15,
        cache_read_input_tokens: 80,
        cache_creation_input_tokens: 5,
        output_tokens: 20,
      },
    });
  });

  it("carries any vendor's signature through the caller and back", async () => {
    const parts = [
      reasoning('Hm', { dialect: 'responses', value: 'sealed', id: 'rs_1' }),
      reasoning('Unsigned', undefined),
      reasoning('', { dialect: 'messages', value: 'x', isRedacted: true }),
      reasoning('', { dialect: 'gemini', value: 'g' }),
      callPart('a'),
    ];
    const { content } = await write(told(parts));
    expect(content.map(({ type }) => type)).toEqual([
      'thinking',
      'thinking',
      'redacted_thinking',
      'thinking',
      'tool_use',
    ]);
    expect(read({ messages: [assistant(...content)] }).turns[0].parts).toMatchObject(parts);
  });

  it('has no empty block, and does not end on a bare signature', async () => {
    const parts = [
      reasoning(''),
      textPart(''),
      textPart('Hi'),
      reasoning('', { dialect: 'gemini', value: 'g' }),
    ];
    expect((await write(told(parts))).content).toEqual([text('Hi')]);
  });

  it('begins with its text for a caller with no thinking and no tools', async () => {
    const events = told([reasoning('Hm', { dialect: 'gemini', value: 'g' }), textPart('Hi')]);
    expect((await write(events, {})).content).toEqual([text('Hi')]);
    expect((await write(events, { thinking: { type: 'adaptive' } })).content).toHaveLength(2);
  });

  it('counts a token once, though the provider says it was both written and read', async () => {
    const events = [...told([textPart('Hi')]), { kind: 'usage', usage: { ...USAGE, cacheWrite: 80 } }];
    expect((await write(events)).usage).toMatchObject({
      input_tokens: 0,
      cache_read_input_tokens: 80,
      cache_creation_input_tokens: 20,
    });
  });

  it('says why a filter stopped it', async () => {
    expect(
      await write(told([], { kind: 'finish', reason: 'content_filter', explanation: 'SAFETY' })),
    ).toMatchObject({
      stop_reason: 'refusal',
      stop_details: { explanation: 'SAFETY' },
    });
  });

  it("keeps what only Claude has, when it is Claude's", async () => {
    const content = [
      thought('Hm'),
      { type: 'server_tool_use', id: 'srvtoolu_1', name: 'web_search', input: { query: 'Oslo' } },
      { type: 'web_search_tool_result', tool_use_id: 'srvtoolu_1', content: [] },
      { ...text('Cold.'), citations: [{ type: 'web_search_result_location', url: 'https://example.com' }] },
    ];
    const message = { ...messageOf(content), stop_reason: 'stop_sequence', stop_sequence: 'END' };
    const { id, stop_reason, stop_sequence } = message;
    for (const [, readReply] of READINGS)
      expect(await write(readReply(message))).toMatchObject({
        id,
        content,
        stop_reason,
        stop_sequence,
        usage: { service_tier: 'standard' },
      });
  });
});

describe('a relayed stream', () => {
  const original = messageOf([thought('Let me think this over.'), text('Once upon a time there was')]);
  const events = eventsOf(original);

  it('can be taken over after any frame, and is still one well-formed message', async () => {
    for (let cut = 1; cut < events.length - 1; cut++) {
      const writer = writerFor();
      const frames = framesOf(readerFor(), events.slice(0, cut));
      const relayed = frames.map((frame) => writer.relay(frame)).join('');
      expect(relayed).toBe(frames.map(({ raw }) => raw).join(''));
      const had = Answer.of(frames.flatMap((frame) => frame.events));
      const goesOn = had.open?.kind === 'text';
      const rest = [
        ...(goesOn ? [{ kind: 'delta', text: '…' }] : []),
        ...(had.open ? [{ kind: 'close' }] : []),
        ...told([callPart('a', '{"n":1}')]).slice(1),
      ];
      const sse = relayed + writer.heartbeat() + stream(writer, rest);
      const { id, content } = await assemble(sse);
      expect([id, content.at(-1)]).toEqual([original.id, use('a', { n: 1 })]);
      expect(content.slice(0, -1).map((block) => block.text ?? block.thinking)).toEqual(
        had.parts.map((part) => part.text + (goesOn && part === had.open ? '…' : '')),
      );
      const edges = dataIn(sse).filter(({ type }) => /^content_block_st/.test(type));
      expect(edges.map(({ index }) => index)).toEqual(content.flatMap((_, index) => [index, index]));
      // A thought that was cut is marked as ours, so that Claude is never given it.
      if (content[0].thinking !== undefined) expect(content[0].signature).toMatch(/^signed|^understudy/);
    }
  });
});

it('tells any parts the same, streamed and whole', async () => {
  const words = fc.string({ unit: 'grapheme', maxLength: 5 });
  const signature = fc.option(
    fc.record({ dialect: fc.constantFrom('messages', 'gemini'), value: fc.constant('s') }),
    { nil: undefined },
  );
  const part = fc.oneof(
    words.map(textPart),
    fc.tuple(words, signature).map((given) => reasoning(...given)),
    words.map((city) => callPart('a', JSON.stringify({ city }))),
  );
  const holds = async (parts) => {
    const { content } = await assemble(stream(writerFor(), told(parts)));
    expect(content).toEqual(JSON.parse(writerFor().whole(Answer.of(told(parts)))).content);
  };
  await fc.assert(fc.asyncProperty(fc.array(part, { maxLength: 5 }), holds), { seed: 5, numRuns: 300 });
});

describe('an error', () => {
  const sent = (error) => {
    const { status, body } = messagesEndpoint.error({ code: 'x', message: 'Why', ...error });
    const { type, error: inner } = JSON.parse(body);
    expect(type).toBe('error');
    return [status, inner.type, inner.message];
  };
  const own = (message) =>
    JSON.stringify({ type: 'error', error: { type: 'invalid_request_error', message } }, null, 1);
  const OVERFLOW = { status: 413, code: 'context_length_exceeded', overflow: { tokens: 9, window: 8 } };
  const TOO_LONG = [400, 'invalid_request_error', 'prompt is too long: 9 tokens > 8 maximum'];

  it.each([
    [{ status: 404 }, [404, 'not_found_error', 'Why']],
    [{ status: 429 }, [429, 'rate_limit_error', 'Why']],
    [{ status: 502 }, [502, 'api_error', 'Why']],
    [{ status: 503, code: 'overloaded' }, [529, 'overloaded_error', 'Why']],
    [
      { status: 400, body: '{"error":{"message":"Of another shape"}}' },
      [400, 'invalid_request_error', 'Why'],
    ],
    [OVERFLOW, TOO_LONG],
    [{ ...OVERFLOW, body: own('Input is too long for requested model') }, TOO_LONG],
  ])('%j is sent as %j', (error, expected) => {
    expect(sent(error)).toEqual(expected);
  });

  it("that is Anthropic's own passes as it is, and on one line in a stream", () => {
    const error = {
      ...OVERFLOW,
      status: 400,
      body: own('input length and `max_tokens` exceed context limit: 7 + 2 > 8'),
    };
    expect(messagesEndpoint.error(error).body).toBe(error.body);
    expect(writerFor().fail(error)).toBe(`event: error\ndata: ${JSON.stringify(JSON.parse(error.body))}\n\n`);
  });
});
