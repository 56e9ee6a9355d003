// Seeded properties of the plain form, and of the search that narrows it.
import { expect, test } from 'vitest';
import { afterRefusal, afterSuccess, allOf, nextTrial } from '../../../../policies/rescue/plain/narrowing.js';
import { applyStop } from '../../../../policies/rescue/plain/reply.js';
import { withoutRefs, withoutUnions } from '../../../../policies/rescue/plain/schemas.js';
import { PROMPT_SIMPLIFICATIONS, simplify } from '../../../../policies/rescue/plain/simplify.js';
import { plainName } from '../../../../policies/rescue/plain/tools.js';
import { conversationOf } from '../../../../providers/dialects/common/conversation.js';
import { Answer, atOnce, SIMPLIFICATIONS, textIn, textPart } from '../../../../src/core/index.js';
import { seededRandom } from '../../../support/random.js';

const NAMES = ['save', 'notes.save', 'notes-save', '9lives', `mcp__${'long_'.repeat(20)}save`, 'größe'];
const IDS = ['', 'call_1', 'abcdefghi', 'functions.save:0', 'x'.repeat(90)];
const COMMON_KEYWORDS = ['type', 'description', 'properties', 'required', 'items'];

function dice(seed) {
  const random = seededRandom(seed * 7919);
  const below = (count) => Math.floor(random() * count);
  const one = (list) => list[below(list.length)];
  return { below, one, some: (most, make) => Array.from({ length: below(most + 1) }, make) };
}

/** Every text, argument and bound is a `markN` of its own. */
function anyPrompt(seed) {
  const { below, one, some } = dice(seed);
  let marks = 0;
  const mark = () => `mark${marks++}.`;
  const text = () => ({
    ...textPart(one([mark, mark, mark, () => '', () => ' '])()),
    cache: one([undefined, {}]),
  });
  const image = () => ({ kind: 'media', type: 'image/png', data: mark(), detail: 'high' });
  const call = () => ({ kind: 'tool-call', id: one(IDS), name: one(NAMES), text: `{"a":"${mark()}"}` });
  const result = () => ({
    kind: 'tool-result',
    id: one(IDS),
    parts: some(2, () => one([text, image])()),
    isError: !below(3),
  });
  const thought = () => ({ kind: 'reasoning', text: 'Hm.' });
  const PARTS = {
    system: [text],
    user: [text, image],
    assistant: [text, call, call, thought],
    tool: [result, result, text],
  };
  const turn = () => {
    const role = one(Object.keys(PARTS));
    return { role, parts: some(3, () => one(PARTS[role])()) };
  };
  const schema = (depth) => {
    const inner = () => schema(depth + 1);
    const leaves = [
      () => ({ type: 'string', pattern: mark() }),
      () => ({ type: ['integer', 'null'], description: mark() }),
      () => ({ const: mark() }),
      () => ({ enum: [1, 2] }),
      () => ({ type: 'array' }),
      () => ({ $ref: one(['#/$defs/leaf', '#/$defs/tree', '#', '#/$defs/lost']) }),
      () => ({}),
    ];
    const branches = [
      () => ({ [one(['anyOf', 'oneOf'])]: [inner(), inner(), { type: 'null' }] }),
      () => ({
        allOf: [
          { type: 'object', properties: { a: inner() } },
          { properties: { b: inner() }, required: ['b', 'c'] },
        ],
      }),
      () => ({ type: 'array', items: one([inner, () => [inner()], () => true])(), minItems: 1 }),
      () => ({ type: 'object', properties: { pattern: inner(), any: true }, additionalProperties: inner() }),
    ];
    return one(depth > 2 ? leaves : [...leaves, ...branches, ...branches])();
  };
  const $defs = { leaf: { type: 'string' }, tree: { type: 'array', items: { $ref: '#/$defs/tree' } } };
  const tools = NAMES.map((name) => ({
    name,
    description: one([() => undefined, mark, () => mark().padEnd(2000, 'x')])(),
    schema: { type: 'object', properties: { a: schema(0) }, $defs },
    strict: true,
  }));
  const options = {
    toolChoice: one(['auto', 'required']),
    parallelTools: !below(2),
    stop: ['x'],
    temperature: 1,
  };
  return { turns: some(10, turn), tools, options, needs: [], leftOut: [] };
}

const marksIn = (value) => [...new Set(JSON.stringify(value).match(/mark\d+\./g))].sort();
const callsIn = ({ turns }) => turns.flatMap(({ parts }) => parts.filter(({ kind }) => kind === 'tool-call'));

function expectCommon(schema) {
  expect(COMMON_KEYWORDS).toEqual(expect.arrayContaining(Object.keys(schema)));
  expect(schema.type).toBeTypeOf('string');
  expect(Object.keys(schema.properties ?? {})).toEqual(expect.arrayContaining(schema.required ?? []));
  if (schema.type === 'array') expectCommon(schema.items);
  if (schema.type === 'object') Object.values(schema.properties).forEach(expectCommon);
}

test('the plain form of any prompt is strict, and keeps its texts, calls and bounds', () => {
  for (let seed = 1; seed <= 200; seed++) {
    const given = anyPrompt(seed);
    const { prompt } = simplify(given, PROMPT_SIMPLIFICATIONS);
    const { system, turns } = atOnce(conversationOf(prompt));
    expect(marksIn([turns, prompt.tools]), `seed ${seed}`).toEqual(marksIn(given));
    expect(callsIn({ turns }).map(({ name, text }) => [name, text])).toEqual(
      callsIn(given).map(({ name, text }) => [plainName(name), text]),
    );
    expect([system, turns.at(-1).role], `seed ${seed}`).toEqual([[], 'user']);
    for (const { role, parts, calls, answers } of turns) {
      if (role === 'assistant')
        expect([calls.length <= 1, textIn(parts) !== ''], `seed ${seed}`).toEqual([true, true]);
      else expect(answers.length > 0, `seed ${seed}`).toBe(parts.length === 0);
      for (const { id, result } of answers ?? []) {
        expect(id).toMatch(/^[a-z0-9]{9}$/);
        expect([
          result.parts.every(({ kind }) => kind === 'text'),
          textIn(result.parts).trim() !== '',
        ]).toEqual([true, true]);
      }
    }
    expect(JSON.stringify(prompt)).not.toMatch(/"cache":|"reasoning"|"detail":|"isError":true|"strict":true/);
    expect(new Set(prompt.tools.map(({ name }) => name)).size).toBe(NAMES.length);
    for (const { name, description, schema } of prompt.tools) {
      expect(`${name} ${description}`).toMatch(/^[a-zA-Z]\w{0,31} .{1,1024}$/s);
      expectCommon(schema);
    }
  }
});

test('any choice of simplifications keeps the texts and calls', () => {
  for (let seed = 1; seed <= 200; seed++) {
    const { below } = dice(seed + 1000);
    const given = anyPrompt(seed);
    const { prompt } = simplify(
      given,
      PROMPT_SIMPLIFICATIONS.filter(() => below(2)),
    );
    expect(marksIn([atOnce(conversationOf(prompt)), prompt.tools]), `seed ${seed}`).toEqual(marksIn(given));
    expect(callsIn(prompt).map(({ text }) => text)).toEqual(callsIn(given).map(({ text }) => text));
  }
});

test('references that nest do not blow a schema up', () => {
  const level = (n) => ({
    type: 'object',
    properties: { a: { $ref: `#/$defs/d${n + 1}` }, b: { anyOf: [{ $ref: `#/$defs/d${n + 1}` }] } },
  });
  const schema = {
    ...level(-1),
    $defs: Object.fromEntries(Array.from({ length: 40 }, (_, n) => [`d${n}`, level(n)])),
  };
  const size = (value) => JSON.stringify(value).length;
  expect(size(withoutRefs(schema))).toBeLessThan(size(schema) * 16);
  expect(size(withoutUnions(schema))).toBeLessThan(size(schema) * 200);
});

test('a stop sequence is found wherever the text is cut into pieces', () => {
  for (let seed = 1; seed <= 200; seed++) {
    const { one, some } = dice(seed);
    const pieces = some(8, () => some(3, () => one(['a', 'b', '<'])).join(''));
    const events = [
      { kind: 'open', part: textPart('') },
      ...pieces.map((text) => ({ kind: 'delta', text })),
      { kind: 'close' },
      { kind: 'finish', reason: 'length' },
    ];
    const { parts, finish } = Answer.of(events.flatMap(applyStop({ options: { stop: ['<<a', 'bab'] } })));
    const [before, ...after] = pieces.join('').split(/<<a|bab/);
    expect([textIn(parts), finish.reason]).toEqual([before, after.length > 0 ? 'stop' : 'length']);
  }
});

test('up to three needs among twenty simplifications are found by the twelfth turn', () => {
  const names = Object.keys(SIMPLIFICATIONS).slice(0, 20);
  for (let seed = 1; seed <= 500; seed++) {
    const { one, some } = dice(seed);
    const needs = [...new Set([one(names), ...some(2, () => one(names))])];
    let known = { needed: [], suspects: names, untested: [], status: 400 };
    for (let turn = 2; turn < 12; turn++) {
      for (let tries = 0; tries < 3 && nextTrial(known).length > 0; tries++) {
        const trial = nextTrial(known);
        const isRefused = trial.some((name) => needs.includes(name));
        known = (isRefused ? afterRefusal : afterSuccess)(known, trial);
        if (!isRefused) break;
      }
    }
    expect([allOf(known).sort(), nextTrial(known)], `seed ${seed}`).toEqual([needs.sort(), []]);
  }
});
