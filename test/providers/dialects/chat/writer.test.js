import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { chatTarget } from '../../../../providers/dialects/chat/index.js';
import { Answer, eventsOf, textPart } from '../../../../src/core/index.js';
import { assemble, call, chunk, ending, framesOf, outbound, promptOf, writerFor } from './support.js';

const USAGE = { prompt: 9, completion: 4, cached: 3, cacheWrite: 0, reasoning: 1, estimated: false };
const WITH_USAGE = { stream_options: { include_usage: true } };
const toolCall = (id, text = '{}', name = 'weather') => ({ kind: 'tool-call', id, name, text });
const thought = (text, signature) => ({ kind: 'reasoning', text, signature });
const eventsFor = (parts, finish) => [
  { kind: 'start', id: 'msg_1', model: 'm' },
  ...parts.flatMap(eventsOf),
  { kind: 'finish', reason: 'stop', ...finish },
  { kind: 'usage', usage: USAGE },
];
const stream = (writer, events) =>
  events.map((event) => writer.write(event)).join('') + writer.end(Answer.of(events).finish, USAGE);

const MODES = {
  stream: (events, request, route) =>
    assemble(stream(writerFor({ ...WITH_USAGE, ...request }, route), events)),
  JSON: (events, request, route) => JSON.parse(writerFor(request, route).whole(Answer.of(events))),
};

describe.each(Object.entries(MODES))('as %s', (_, reply) => {
  const choiceOf = async (parts, finish, request) =>
    (await reply(eventsFor(parts, finish), request)).choices[0];

  it('any answer reaches the SDK whole', async () => {
    const part = fc.oneof(
      fc.string({ unit: 'grapheme' }).map(textPart),
      fc
        .tuple(fc.constantFrom('', 'toolu_1'), fc.constantFrom('', '{"a":1}'))
        .map((given) => toolCall(...given)),
    );
    const holds = async (parts) => {
      const { id, usage, choices } = await reply(eventsFor(parts));
      const [{ message, finish_reason }] = choices;
      const made = parts.filter(({ kind }) => kind === 'tool-call');
      const said = parts.filter(({ kind }) => kind === 'text').map(({ text }) => text);
      expect(message.content ?? '').toBe(said.join(''));
      expect(message.tool_calls ?? []).toEqual(
        made.map(({ id, text }) => call(id || expect.stringMatching(/^call_\w{24}$/), text || '{}')),
      );
      expect([id, finish_reason]).toEqual(['msg_1', made.length > 0 ? 'tool_calls' : 'stop']);
      expect(usage).toMatchObject({ total_tokens: 13, prompt_tokens_details: { cached_tokens: 3 } });
    };
    await fc.assert(fc.asyncProperty(fc.array(part, { maxLength: 4 }), holds), { seed: 2, numRuns: 40 });
  });

  it.each([
    { dialect: 'messages', value: 'sig' },
    { dialect: 'messages', value: 'data', isRedacted: true },
    { dialect: 'gemini', value: 'sig' },
    { dialect: 'responses', value: 'sealed', id: 'rs_1' },
  ])('the signature %j comes back with the next request', async (signature) => {
    const { message } = await choiceOf([thought('', signature), toolCall('a')]);
    expect(promptOf({ messages: [message] }).turns[0].parts).toMatchObject([{ signature }, { id: 'a' }]);
  });

  it('a turn that was paused, or ran out of room, is marked as cut short', async () => {
    for (const reason of ['paused', 'overflow'])
      expect((await choiceOf([textPart('A')], { reason })).finish_reason).toBe('length');
  });

  it("a filter's explanation is the refusal", async () => {
    const choice = await choiceOf([], { reason: 'content_filter', explanation: 'Not that.' });
    expect(choice).toMatchObject({ finish_reason: 'content_filter', message: { refusal: 'Not that.' } });
  });

  it("a chat reply keeps its unknown fields, its other choices and its thoughts' field", async () => {
    const message = {
      role: 'assistant',
      content: 'A',
      reasoning: 'Hm',
      annotations: [{ type: 'url_citation' }],
    };
    const other = { role: 'assistant', content: '<think>So</think>B', tool_calls: [call('b')] };
    const choices = [
      { index: 0, message, finish_reason: 'stop', stop_reason: 7 },
      { index: 1, message: other, finish_reason: 'length' },
    ];
    const given = { id: 'c-1', created: 5, model: 'm', system_fingerprint: 'fp', choices };
    const events = chatTarget.reader(outbound('vllm/m', { n: 2 })).whole(given);
    expect(await reply(events)).toMatchObject(given);
    const moved = await reply(events, {}, { reasoning: 'field' });
    expect(moved.choices[0].message.reasoning_content).toBe('Hm');
    expect(moved.choices[1].message).toMatchObject({ reasoning_content: 'So', content: 'B' });
    expect(moved.choices[0].message).not.toHaveProperty('reasoning');
  });
});

it('a custom tool that was offered as a function gets its free text', () => {
  const tools = [{ type: 'custom', custom: { name: 'patch' } }];
  const { choices } = MODES.JSON(eventsFor([toolCall('a', '{"input":"-x\\n+y"}', 'patch')]), { tools });
  expect(choices[0].message.tool_calls).toEqual([
    { id: 'a', type: 'custom', custom: { name: 'patch', input: '-x\n+y' } },
  ]);
});

describe('a stream', () => {
  it('carries on from any relayed frame, under the first id', async () => {
    const chunks = [
      chunk({ role: 'assistant', content: 'A' }),
      chunk({ content: 'B' }),
      chunk({ tool_calls: [{ index: 0, ...call('a', '{"n"') }] }),
      chunk({ tool_calls: [{ index: 0, function: { arguments: ':1}' } }] }),
      chunk({ tool_calls: [{ index: 1, ...call('b') }] }),
      ending('tool_calls'),
    ];
    for (let at = 1; at < chunks.length; at++) {
      const frames = framesOf(chatTarget.reader(outbound('vllm/m')), chunks);
      const writer = writerFor();
      const relayed = frames.slice(0, at).map((frame) => writer.relay(frame));
      const sse =
        relayed.join('') +
        stream(
          writer,
          frames.slice(at).flatMap(({ events }) => events),
        );
      const { id, choices } = await assemble(sse);
      expect(id).toBe('c-1');
      expect(choices[0].message).toMatchObject({
        content: 'AB',
        tool_calls: [call('a', '{"n":1}'), call('b')],
      });
    }
  });

  it('has a usage chunk only if the caller asked', () => {
    expect(stream(writerFor(), eventsFor([textPart('A')]))).not.toContain('usage');
    const zero = { events: [], raw: 'bytes', json: { choices: [], usage: { total_tokens: 0 } } };
    expect([writerFor().relay(zero), writerFor(WITH_USAGE).relay(zero)]).toEqual(['', 'bytes']);
  });

  it('makes the SDK throw when it fails', async () => {
    const writer = writerFor();
    const begun = writer.heartbeat() + writer.write({ kind: 'start' });
    const error = { status: 502, code: 'connection', message: 'It was cut.' };
    await expect(assemble(begun + writer.fail(error))).rejects.toThrow('It was cut.');
  });
});
