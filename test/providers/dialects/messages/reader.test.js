import { describe, expect, it } from 'vitest';
import { Answer, textIn, textPart, textTurn } from '../../../../src/core/index.js';
import { eventsOf, messageOf } from '../../fakes/anthropic.js';
import {
  callPart,
  framesOf,
  HAIKU,
  READINGS,
  readerFor,
  resultTurn,
  text,
  thought,
  translate,
  use,
} from './support.js';

const kinds = (events) => events.map(({ kind }) => kind);
const keptIn = (events) =>
  new Map(events.filter(({ kind }) => kind === 'session-data').map(({ name, text }) => [name, text]));
const start = (content_block) => ({ type: 'content_block_start', index: 0, content_block });

describe.each(READINGS)('a reply, %s', (_, read) => {
  it('gives text, thoughts, calls and usage', () => {
    const message = messageOf([thought('Hm'), text('Let me look.'), use('a', { city: 'Oslo' }), use('b')]);
    message.usage.cache_creation = { ephemeral_1h_input_tokens: 4, ephemeral_5m_input_tokens: 6 };
    expect(Answer.of(read(message))).toMatchObject({
      start: { id: message.id, model: HAIKU },
      parts: [
        { kind: 'reasoning', text: 'Hm', signature: { dialect: 'messages', value: 'signed Hm' } },
        textPart('Let me look.'),
        callPart('a', '{"city":"Oslo"}'),
        callPart('b'),
      ],
      finish: { reason: 'tool_calls' },
      usage: { prompt: 100, cached: 80, cacheWrite: 10, cacheWriteLong: 4, completion: 20, reasoning: 5 },
    });
  });

  it.each([
    ['stop_sequence', 'stop'],
    ['max_tokens', 'length'],
    ['model_context_window_exceeded', 'overflow'],
    ['pause_turn', 'paused'],
    ['tool_use', 'tool_calls'],
  ])('that stops for %s finishes with %s', (stop_reason, reason) => {
    expect(Answer.of(read({ ...messageOf([text('Hi')]), stop_reason })).finish.reason).toBe(reason);
  });

  it('that is refused says why', () => {
    const refusal = { stop_reason: 'refusal', stop_details: { type: 'refusal', explanation: 'Not that.' } };
    expect(Answer.of(read({ ...messageOf([]), ...refusal })).finish).toMatchObject({
      reason: 'content_filter',
      explanation: 'Not that.',
    });
  });

  it.each(['schema_enforcement_failed', 'something_new', null])(
    'that stops for %s is an error',
    (stop_reason) => {
      const events = read({ ...messageOf([text('Hi')]), stop_reason });
      expect(events.find(({ kind }) => kind === 'error').error.reason).toBe('server_error');
      expect(kinds(events)).not.toContain('finish');
    },
  );

  const TURN = [
    thought('First'),
    text('Let me look.'),
    use('a'),
    { type: 'redacted_thinking', data: 'x' },
    use('b'),
  ];
  const next = (parts, sessionData) => {
    const turns = [textTurn('user', 'Hi'), { role: 'assistant', parts }, resultTurn('a'), resultTurn('b')];
    return translate(HAIKU, { turns, effort: 'low' }, { sessionData }).json;
  };
  const STANDARD = [textPart('Let me look.'), callPart('a'), callPart('b')];

  it('has its thoughts put back in place, though the client dropped them', () => {
    const json = next(STANDARD, keptIn(read(messageOf(TURN), {})));
    expect([json.messages[1].content, json.thinking.type]).toEqual([TURN, 'enabled']);
  });

  it('has its thoughts put first if the turn was edited', () => {
    const json = next(STANDARD.slice(1), keptIn(read(messageOf(TURN), {})));
    expect(json.messages[1].content).toEqual([TURN[0], TURN[3], use('a'), use('b')]);
  });

  it('has its thoughts put back from the history, though the session data is gone', () => {
    expect(next(Answer.of(read(messageOf(TURN), {})).parts, new Map()).messages[1].content).toEqual(TURN);
  });

  it("keeps its layout in the first release's format, and only for a translated request", () => {
    const message = messageOf([thought('Hm'), text('So'), use('a')]);
    const stored =
      '[{"type":"thinking","thinking":"Hm","signature":"signed Hm"},{"type":"text","length":2},{"type":"tool_use"}]';
    expect([...keptIn(read(message, {}))]).toEqual([['thinking a', stored]]);
    expect(keptIn(read(message)).size).toBe(0);
  });

  it('keeps no part of thoughts that are too long to keep whole', () => {
    expect(
      keptIn(read(messageOf([thought('Hm'), thought('x'.repeat(270_000), 's'), use('a')]), {})).size,
    ).toBe(0);
  });

  it('in JSON mode loses the fence and remarks around the object', () => {
    const json = '{"a": ["}", "\\"{"], "b": {}}';
    const events = read(messageOf([text(`Sure:\n\`\`\`json\n${json}\n\`\`\`\nDone.`)]), { format: {} });
    expect(textIn(Answer.of(events).parts)).toBe(json);
  });

  it.each(['No.', '{"a": 1', '{a: 1}', '[{"a": 1}]', '{"a": 1} or {"a": 2}'])(
    'in JSON mode is an error if it says %s',
    (words) => {
      expect(kinds(read(messageOf([text(words)]), { format: {} }))).toContain('error');
    },
  );
});

describe('a stream', () => {
  const events = eventsOf(messageOf([text('Hi')]));

  it('tells its usage from the first event on', () => {
    expect(Answer.of(readerFor().event(events[0])).usage).toMatchObject({ prompt: 100, completion: 1 });
  });

  it('that stops after its finish, but before its end, is an error', () => {
    const reader = readerFor();
    expect(kinds(framesOf(reader, events.slice(0, -1)).at(-1).events)).toEqual(['usage', 'finish']);
    expect(kinds(reader.end(true))).toEqual(['error']);
    expect(kinds(reader.event(events.at(-1)))).toEqual(['end']);
  });

  it.each([
    [thought('', ''), ['alive']],
    [use('a'), ['alive']],
    [text(''), []],
  ])('with %j open takes a ping for %j', (block, expected) => {
    const [before, , during] = framesOf(readerFor(), [{ type: 'ping' }, start(block), { type: 'ping' }]);
    expect([before.events, kinds(during.events)]).toEqual([[], expected]);
  });

  it('takes an empty thought for a sign of life', () => {
    const empty = { type: 'content_block_delta', index: 0, delta: { type: 'thinking_delta', thinking: '' } };
    expect(kinds(framesOf(readerFor(), [start(thought('', '')), empty])[1].events)).toEqual(['alive']);
  });
});

it('reports an error inside a 200', () => {
  const error = { type: 'error', error: { type: 'overloaded_error', message: 'Overloaded' } };
  expect([readerFor().event(error), readerFor().whole(error)]).toEqual([
    [{ kind: 'error' }],
    [{ kind: 'error' }],
  ]);
});

it("keeps a big integer in a whole reply's arguments", () => {
  const json = JSON.stringify(messageOf([text('Hi'), use('a', { id: 0 })])).replace(
    '"id":0',
    '"id":12345678901234567891',
  );
  expect(Answer.of(readerFor().whole(JSON.parse(json), json)).parts[1].text).toBe(
    '{"id":12345678901234567891}',
  );
});
