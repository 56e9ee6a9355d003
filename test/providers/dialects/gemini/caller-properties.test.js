// Seeded properties of a Gemini caller's reader and writer.
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { geminiEndpoint } from '../../../../providers/dialects/gemini/caller/index.js';
import { geminiTarget } from '../../../../providers/dialects/gemini/index.js';
import { reasoningIn } from '../../../../providers/dialects/gemini/thoughts.js';
import {
  Answer,
  BadRequest,
  Body,
  dataOf,
  EventSplitter,
  estimatedUsage,
  eventsOf,
  partsOf,
  textIn,
} from '../../../../src/core/index.js';
import { PNG } from './support.js';

const RUNS = { seed: 31, numRuns: 250 };
const { readPrompt, writePrompt } = geminiEndpoint.dialect;

const words = fc.string({ unit: 'grapheme', maxLength: 8 }).map((text) => `w${text}`);
const name = fc.constantFrom('book', 'look');
const args = fc.dictionary(fc.constantFrom('city', 'seat_kind'), words);
const content = fc.oneof(
  words.map((text) => ({ text })),
  fc.constant({ inlineData: { mimeType: 'image/png', data: PNG } }),
);

/** A turn of calls and their results. Each result holds its call's arguments, which shows how they were paired. */
const toolStep = fc
  .tuple(words, fc.array(fc.tuple(name, args), { minLength: 1, maxLength: 4 }), fc.boolean(), fc.boolean())
  .map(([text, calls, callsHaveIds, resultsHaveIds]) => {
    const idOf = (hasId, at) => (hasId ? `id${at}` : undefined);
    const asked = calls.map(([name, args], at) => ({
      functionCall: { id: idOf(callsHaveIds, at), name, args },
    }));
    const results = calls.map(([name, args], at) => ({
      functionResponse: { id: idOf(resultsHaveIds, at), name, response: { output: JSON.stringify(args) } },
    }));
    return [
      { role: 'model', parts: [{ text }, ...asked] },
      { role: 'user', parts: callsHaveIds && resultsHaveIds ? results.toReversed() : results },
    ];
  });
const question = fc.array(content, { minLength: 1, maxLength: 3 }).map((parts) => [{ role: 'user', parts }]);
const request = fc.record({
  systemInstruction: words.map((text) => ({ parts: [{ text }] })),
  contents: fc
    .array(fc.oneof(question, toolStep), { minLength: 1, maxLength: 6 })
    .map((steps) => steps.flat()),
  generationConfig: fc.record({
    maxOutputTokens: fc.nat(),
    responseMimeType: fc.constant('application/json'),
  }),
});

const withoutNative = (value) =>
  JSON.parse(JSON.stringify(value, (key, item) => (key === 'native' ? undefined : item)));
const saidIn = (turns) =>
  withoutNative(turns).map(({ role, parts }) => [role, parts.filter(({ kind }) => kind !== 'reasoning')]);

test('each result is paired with its own call, with or without ids', () => {
  const property = fc.property(request, (fields) => {
    const { turns } = readPrompt(Body.of(fields));
    for (const [at, { parts }] of turns.entries())
      for (const { id, parts: output } of partsOf(parts, 'tool-result'))
        expect(turns[at - 1].parts.find((call) => call.id === id).text).toBe(textIn(output));
  });
  fc.assert(property, RUNS);
});

test('a prompt is written back as it came, and says the same if every turn is written anew', () => {
  const property = fc.property(request, (fields) => {
    const body = Body.of(fields);
    const prompt = readPrompt(body);
    expect(JSON.parse(writePrompt(prompt, body).bytes())).toEqual(JSON.parse(body.bytes()));
    const anew = writePrompt({ ...prompt, turns: withoutNative(prompt.turns) }, Body.of({}));
    const read = readPrompt(Body.parse(anew.bytes()));
    expect([saidIn(read.turns), read.options]).toEqual([saidIn(prompt.turns), prompt.options]);
  });
  fc.assert(property, RUNS);
});

test('nonsense in any place is read, or is a bad request', () => {
  const places = [
    (junk) => ({ contents: junk, tools: junk, systemInstruction: junk }),
    (junk) => ({ contents: [{ role: junk, parts: [junk] }] }),
    ...['text', 'inlineData', 'fileData', 'functionCall', 'functionResponse'].map((member) => (junk) => ({
      contents: [{ role: 'model', parts: [{ [member]: junk, thoughtSignature: junk }] }],
    })),
    (junk) => ({
      tools: [
        {
          functionDeclarations: [
            { name: 'a', parameters: { type: junk, enum: junk, properties: junk, nullable: true } },
          ],
        },
      ],
      toolConfig: { functionCallingConfig: { mode: junk, allowedFunctionNames: junk } },
    }),
    (junk) => ({ generationConfig: { thinkingConfig: junk, responseSchema: junk, stopSequences: junk } }),
  ];
  const property = fc.property(fc.constantFrom(...places), fc.jsonValue({ maxDepth: 2 }), (place, junk) => {
    try {
      readPrompt(Body.of(place(junk)));
    } catch (error) {
      expect(error).toBeInstanceOf(BadRequest);
    }
  });
  fc.assert(property, { ...RUNS, numRuns: 1000 });
});

const signature = fc.constantFrom(undefined, { dialect: 'messages', value: 'sealed' });
const thought = fc.record({ kind: fc.constant('reasoning'), text: words, signature });
const call = fc.record({
  kind: fc.constant('tool-call'),
  id: words,
  name,
  text: args.map((value) => JSON.stringify(value)),
});
const answer = fc
  .tuple(fc.array(thought, { maxLength: 2 }), words, fc.array(call, { maxLength: 3 }), fc.boolean())
  .map(([thoughts, text, calls, isShown]) => ({ thoughts, text, calls, isShown }));

test('an answer is the same whole or streamed, and comes back from a history with its reasoning once', () => {
  const property = fc.property(answer, ({ thoughts, text, calls, isShown }) => {
    const body = Body.of({ generationConfig: { thinkingConfig: { includeThoughts: isShown } } });
    const writer = () => geminiEndpoint.writer({ id: 'id', model: 'chat', body });
    const events = [...thoughts, { kind: 'text', text }, ...calls].flatMap(eventsOf);
    const finish = { kind: 'finish', reason: calls.length > 0 ? 'tool_calls' : 'stop' };
    const streaming = writer();
    const stream =
      events.map((event) => streaming.write(event)).join('') + streaming.end(finish, estimatedUsage(1, 1));
    const chunks = new EventSplitter().push(stream).map((event) => JSON.parse(dataOf(event)));

    for (const replies of [chunks, [JSON.parse(writer().whole(Answer.of([...events, finish])))]]) {
      expect(Answer.of(geminiTarget.reader({ id: 'id' }).whole(replies)).finish).toMatchObject(finish);
      const contents = replies.map(({ candidates }) => candidates[0].content);
      const [{ parts }] = withoutNative(readPrompt(Body.of({ contents })).turns);
      expect([textIn(parts), partsOf(parts, 'tool-call')]).toEqual([text, calls]);
      if (calls.length > 0) expect(partsOf(parts, 'reasoning')).toEqual(thoughts);
    }
  });
  fc.assert(property, RUNS);
});

test('a pack of version 1, as clients keep it in their histories, is still read', () => {
  expect(
    reasoningIn(
      'dW5kZXJzdHVkeS50aG91Z2h0cy4xW3sidGV4dCI6IkhtLiIsInNpZ25hdHVyZSI6InVuZGVyc3R1ZHkuMS5leUprYVdGc1pXTjBJam9pYldWemMyRm5aWE1pTENKMllXeDFaU0k2SW5ObFlXeGxaQ0o5In1d',
    ),
  ).toEqual([{ kind: 'reasoning', text: 'Hm.', signature: { dialect: 'messages', value: 'sealed' } }]);
});
