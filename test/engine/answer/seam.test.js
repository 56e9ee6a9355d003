import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { quoteOf } from '../../../policies/rescue/quote.js';
import { Answer, eventsOf, openJoin, textIn, textPart } from '../../../src/core/index.js';
import { Seam } from '../../../src/engine/answer/seam.js';
import { cutAt, cuts } from '../../support/cuts.js';

const ROW = '| n/a | none | pending |\n';
const TEXTS = {
  prose:
    'The lamps went out at nine, and the street lay dark until dawn. Nobody minded.\n\n' +
    'We sang all night. We sang all night. "It will pass," said Mrs. Berg, who had read 1,200 pages in 3.5 days.',
  table: `Here it is:\n\n| ship | cargo | state |\n|---|---|---|\n| Ada | fish | sailing |\n${ROW.repeat(10)}\nThat is all.`,
  python:
    'Try this:\n\n```python\ndef weigh(items):\n    count = 0\n    for item in items:\n        count += weight(item)\n' +
    '        count += weight(item)\n\n    return count\n```\n\nIt adds each twice.',
  json: `{"weights": [${'0, '.repeat(39)}0], "points": [${'{"x":0,"y":2},'.repeat(4)}{"x":1,"y":2}]}`,
  markup: '<verdict>guilty</verdict>\n<reasoning>The prints match.</reasoning>\n<score>9</score>',
  chinese:
    '今年港口很早就结冰了，渡轮一直停到三月。我们唱了一整夜的歌，谁也没有睡。我们唱了一整夜的歌，谁也没有睡。🌍🌍完。',
  marks: '---\n2222 // ~~~~ ---',
};
const INSTRUCTION = 'Your reply was cut off. Begin by repeating its last words:';
const CALL = { kind: 'tool-call', id: 'a', name: 'save', text: '{}' };

function* everyCut(text) {
  const characters = [...text];
  for (let count = 1; count < characters.length; count++)
    yield [characters.slice(0, count).join(''), characters.slice(count).join('')];
}

const inWords = (said, more) => ({
  way: 'quote',
  repeats: [said, quoteOf(said) ?? said],
  mustRepeat: true,
  mustAdd: 'output',
  instruction: INSTRUCTION,
  ...more,
});

/** What a seam lets through of a reply with these pieces of text, and then these other parts. */
function through(join, pieces, parts = []) {
  const seam = new Seam(join);
  const events = [
    { kind: 'open', part: textPart('') },
    ...pieces.map((text) => ({ kind: 'delta', text })),
    { kind: 'close' },
    ...parts.flatMap(eventsOf),
    { kind: 'finish', reason: 'stop' },
  ];
  const passed = [];
  let flaw;
  try {
    for (const event of events) passed.push(...seam.edit([event]));
    passed.push(...seam.end());
  } catch (error) {
    if (!error.fault) throw error;
    flaw = error.fault.message;
  }
  const answer = Answer.of(passed);
  return { text: textIn(answer.parts), kinds: answer.parts.map(({ kind }) => kind), flaw };
}

const added = (said, reply, more) => {
  const { text, flaw } = through(inWords(said, more), [...reply]);
  return flaw ? undefined : text;
};

const obeys = (said, rest) => quoteOf(said) + said.slice(said.trimEnd().length) + rest;
const startsOver = (said, rest) => said + rest;
const MODELS = {
  'repeats the quote': obeys,
  'starts over': startsOver,
  'thinks and repeats the quote': (said, rest) => `<think>Where was I?</think>\n\n${obeys(said, rest)}`,
};

describe.each(Object.entries(TEXTS))('%s, cut at every character,', (_kind, text) => {
  test.each(Object.entries(MODELS))('comes back exactly from a model that %s', (_name, model) => {
    for (const [said, rest] of everyCut(text)) expect(said + added(said, model(said, rest))).toBe(text);
  });

  test('is never joined wrongly to a model that goes straight on, once it is past a few words', () => {
    for (const [said, rest] of everyCut(text))
      if (said.length > 16) expect([undefined, rest]).toContain(added(said, rest.trimStart()));
  });
});

test('how the reply is cut into pieces changes nothing', () => {
  const cases = Object.values(TEXTS).flatMap((text) => [...everyCut(text)]);
  const holds = ([said, rest], model, places) => {
    expect(through(inWords(said), cutAt(model(said, rest), places))).toMatchObject({
      text: rest,
      flaw: undefined,
    });
  };
  fc.assert(fc.property(fc.constantFrom(...cases), fc.constantFrom(...Object.values(MODELS)), cuts, holds), {
    seed: 4,
    numRuns: 500,
  });
});

const SAID = 'It was late, and the rain fell on the ';

test.each([
  ['is empty', ''],
  ['goes straight on', 'roof.'],
  ['starts over in other words', 'It was late, and rain fell on the roof.'],
  ['starts over and stops early', 'It was late, and'],
  ['repeats and adds only white space', `${SAID}\n`],
  ['runs the last word into another', 'It was late, and the rain fell on them all.'],
  ['has a preamble', `Sure! ${SAID}roof.`],
  ['copies the instruction', INSTRUCTION],
])('a reply that %s fails, and none of it passes', (_name, reply) => {
  expect(through(inWords(SAID), [...reply])).toMatchObject({ text: '', flaw: expect.any(String) });
});

test.each([
  ['one two ', 'one\ntwo\nthree', '\nthree'],
  ['one two  ', 'one two three', 'three'],
  ['one\n\n', 'one\n  two', '  two'],
  ['if a:\n    ', 'if a:\n  b', undefined],
  ['one\n', 'one two', undefined],
])('after %j, the reply %j adds %j', (said, reply, text) => {
  expect(added(said, reply)).toBe(text);
});

test('no run of the instruction passes, wherever it starts and however it is cut', () => {
  const words = INSTRUCTION.split(' ');
  const holds = (from, places) => {
    const reply = `${SAID}roof.\n\n${words.slice(from).join(' ').toUpperCase()} And so on.`;
    const { text, flaw } = through(inWords(SAID), cutAt(reply, places));
    expect(flaw).toMatch(/copied/);
    expect('roof.'.startsWith(text)).toBe(true);
  };
  fc.assert(fc.property(fc.nat(words.length - 4), cuts, holds), { seed: 4, numRuns: 300 });
});

test('words that the answer merely shares with the instruction pass', () => {
  const rest = 'roof. Your reply was kind, and the power was cut off';
  expect(added(SAID, SAID + rest)).toBe(rest);
});

test('text passes as it comes, once the repeat is over', () => {
  const seam = new Seam(inWords(SAID));
  seam.edit([{ kind: 'open', part: textPart('') }]);
  const steps = [SAID, 'old', ' tin'].map((text) => [
    seam.edit([{ kind: 'delta', text }]).at(-1)?.text,
    seam.isProven,
  ]);
  expect(steps).toEqual([
    [undefined, false],
    ['old', true],
    [' tin', true],
  ]);
});

test('a tool call that was begun must be made, with or without the repeat', () => {
  const join = inWords('I will save it.', { mustAdd: 'tool-call' });
  expect(through(join, ['I will save it.'], [CALL])).toMatchObject({ kinds: ['tool-call'], flaw: undefined });
  expect(through(join, [], [CALL])).toMatchObject({ kinds: ['tool-call'], flaw: undefined });
  expect(through(join, ['I will save it. Done.']).flaw).toMatch(/tool call/);
  expect(through(join, ['I will'], [CALL]).flaw).toMatch(/repeat/);
});

test('a tool call is no proof of a text that was cut', () => {
  expect(through(inWords(SAID), [], [CALL]).flaw).toMatch(/repeat/);
});

test('reasoning is dropped, but for a signature that a tool call needs', () => {
  const signed = { kind: 'reasoning', text: 'Hm.', signature: { dialect: 'messages', value: 'sig' } };
  const parts = [{ kind: 'reasoning', text: 'Well.' }, signed, CALL];
  expect(through(inWords(SAID), [`${SAID}roof.`], parts).kinds).toEqual(['text', 'reasoning', 'tool-call']);
});

test('an open join says a remark once, and a new one as it is', () => {
  expect(through(openJoin('On it.'), ['On ', 'it.'], [CALL]).text).toBe('');
  expect(through(openJoin('On it. '), ['On ', 'my way.']).text).toBe('On my way.');
});

test('a long answer that is started over in small pieces is joined', () => {
  const said = Array.from({ length: 5000 }, (_, n) => `Line ${n} is here`).join('.\n');
  expect(through(inWords(said), `${said} too.`.match(/.{1,4}/gs)).text).toBe(' too.');
});

test.each([
  ['It was late, and the rain fell on the old tin ro', 'on the old tin ro'],
  [`| ship | state |\n${ROW.repeat(3)}`, `| state |\n${ROW.repeat(3).trimEnd()}`],
  ['22', '22'],
  [ROW.repeat(40), undefined],
  [`x\n${'~'.repeat(100_000)}`, undefined],
])('a quote is whole words that occur only once (%#)', (said, quote) => {
  expect(quoteOf(said)).toBe(quote);
});
