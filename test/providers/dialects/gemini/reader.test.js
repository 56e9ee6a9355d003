import { describe, expect, it } from 'vitest';
import { Answer } from '../../../../src/core/index.js';
import { eventsOf, responseOf } from '../../fakes/gemini.js';
import { call, calling, FLASH, PNG, result, STAND_IN, send, user, workedRound } from './support.js';

const asks = (city, thoughtSignature) => ({
  functionCall: { name: 'weather', args: { city } },
  thoughtSignature,
});
const PARALLEL = [asks('Oslo', 'signed'), asks('Oslo')];
const callsIn = (events) => Answer.of(events).parts.filter(({ kind }) => kind === 'tool-call');

describe.each([
  ['whole', (reader, response) => reader.whole(response)],
  ['streamed', (reader, response) => eventsOf(response).flatMap((event) => reader.event(event))],
  ['as a list', (reader, response) => reader.whole(eventsOf(response))],
])('a reply, %s', (_, read) => {
  const reply = (response, request) => read(send(FLASH, request).reader, response);

  it('gives thoughts, text, signed calls and usage', () => {
    const response = responseOf([{ text: 'Hm', thought: true }, { text: 'Let me look.' }, ...PARALLEL]);
    const asked = { kind: 'tool-call', name: 'weather', text: '{"city":"Oslo"}' };
    expect(Answer.of(reply(response))).toMatchObject({
      start: { id: response.responseId, model: FLASH },
      parts: [
        { kind: 'reasoning', text: 'Hm' },
        { kind: 'text', text: 'Let me look.' },
        { kind: 'reasoning', text: '', signature: { dialect: 'gemini', value: 'signed' } },
        asked,
        asked,
      ],
      open: undefined,
      finish: { reason: 'tool_calls' },
      usage: { prompt: 100, cached: 80, completion: 20, reasoning: 5 },
    });
  });

  it('gives each call a short id of its own', () => {
    const ids = [1, 2].flatMap(() => callsIn(reply(responseOf(PARALLEL))).map(({ id }) => id));
    expect(new Set(ids).size).toBe(4);
    for (const id of ids) expect(id).toMatch(/^\w{1,40}$/);
  });

  it('gives only the first call when parallel calls are off', () => {
    expect(callsIn(reply(responseOf(PARALLEL), { parallel_tool_calls: false }))).toHaveLength(1);
  });

  it.each([
    ['MAX_TOKENS', { reason: 'length' }],
    ['SAFETY', { reason: 'content_filter', explanation: 'The answer was blocked: SAFETY.' }],
  ])('that stops for %s finishes with %j', (reason, finish) => {
    expect(Answer.of(reply(responseOf(PARALLEL, 'm', reason))).finish).toMatchObject(finish);
  });

  it.each([
    ['MALFORMED_FUNCTION_CALL', true],
    ['MISSING_THOUGHT_SIGNATURE', true],
    ['OTHER', false],
  ])('that stops for %s is an error', (reason, isModelsOwn) => {
    const events = reply(responseOf([{ text: 'Hi' }], 'm', reason));
    expect(events.at(-1).error).toMatchObject({ message: expect.stringContaining(reason), isModelsOwn });
    expect(Answer.of(events).finish).toBeUndefined();
  });

  it('that holds an image is an error', () => {
    const events = reply(responseOf([{ inlineData: { mimeType: 'image/png', data: PNG } }]));
    expect(events.find(({ kind }) => kind === 'error').error.message).toContain('media');
  });

  it("has its signature put back from the session's data or the history, until it is refused", () => {
    const events = reply(responseOf(PARALLEL));
    const kept = events.filter(({ kind }) => kind === 'session-data').map(({ name, text }) => [name, text]);
    const [first, second] = callsIn(events).map(({ id }) => call(id));
    expect(kept).toEqual([[`signature ${first.id}`, 'signed']]);

    const next = (asked, sessionData) =>
      send(
        FLASH,
        { messages: [user('Hi'), calling(asked, second), result(first.id), result(second.id)] },
        sessionData,
      ).body;
    const signatures = (body) =>
      JSON.parse(body.bytes()).contents[1].parts.map((part) => part.thoughtSignature);
    const carrying = { ...first, extra_content: { google: { thought_signature: 'signed' } } };
    expect(signatures(next(first, new Map(kept)))).toEqual(['signed', undefined]);
    expect(signatures(next(carrying))).toEqual(['signed', undefined]);

    const cured = workedRound(next(carrying), 'Corrupted thought signature.');
    expect(signatures(cured)).toEqual([STAND_IN, undefined]);
    expect(workedRound(cured, 'Corrupted thought signature.')).toBeUndefined();
  });
});

it("never gets another vendor's signature", () => {
  const thinking_blocks = [{ type: 'thinking', thinking: 'Hm', signature: 'foreign' }];
  const { text } = send(FLASH, {
    messages: [user('Hi'), { ...calling(call('a')), thinking_blocks }, result('a')],
  });
  expect(text).toContain(STAND_IN);
  expect(text).not.toMatch(/foreign|Hm/);
});

it('gives no finish unless Gemini gave one', () => {
  const cut = eventsOf(responseOf([{ text: 'Hi' }, asks('Oslo')])).slice(0, -1);
  expect(Answer.of(send(FLASH).reader.whole(cut)).finish).toBeUndefined();
});

it('tells a blocked prompt as filtered content, with the reason', () => {
  expect(
    send(FLASH)
      .reader.event({ promptFeedback: { blockReason: 'SAFETY' } })
      .at(-1),
  ).toEqual({
    kind: 'finish',
    reason: 'content_filter',
    explanation: 'The prompt was blocked: SAFETY.',
  });
});

it('leaves an error inside a 200 to the classifier', () => {
  const error = { code: 503, message: 'The model is overloaded.', status: 'UNAVAILABLE' };
  expect(send(FLASH).reader.event({ error })).toEqual([{ kind: 'error' }]);
  expect(send(FLASH).reader.whole([{ error }])).toEqual([{ kind: 'error' }]);
});
