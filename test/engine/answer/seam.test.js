import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { quoteOf } from '../../../policies/rescue/quote.js';
import { openFence } from '../../../src/core/index.js';
import { Seam } from '../../../src/engine/answer/seam.js';
import { cutAt, cuts } from '../../support/cuts.js';

const ROW = '| n/a | none | pending |\n';
const TEXTS = {
  prose:
    'The harbour froze early that year, and the ferries stayed in port until March. Nobody minded.\n\n' +
    'We sang all night. We sang all night. "It will thaw," said Mrs. Berg, who had seen 1,200 winters in 3.5 books.\n\n' +
    '## What the Harbour Master Did\n\nHarbour Master Did is a poor title:\n- it is short\n- it is short\n1. Wait.\n2. Wait.',
  verse:
    'Row the boat ashore tonight\nand the rain came down\nand the rain came down\nand the rain came down\nRow the boat ashore tonight',
  table: `Here it is:\n\n| ship | cargo | state |\n|---|---|---|\n| Ada | fish | sailing |\n${ROW.repeat(10)}\nThat is all.`,
  'long table': `| ship | cargo | state |\n${ROW.repeat(30)}Done.`,
  python:
    'Try this:\n\n```python\ndef total(items):\n    count = 0\n    for item in items:\n        count += weight(item)\n' +
    '        count += weight(item)\n\n    return count\n\nprint(total([1, 2]))\n```\n\nIt adds each twice.',
  javascript:
    '```js\nfunction step(list) {\n  const a = compute(list, 1);\n  b = compute(list, 1);\n  b = compute(list, 1);\n' +
    '  if (a) {\n    return { a, b };\n  }\n}\n```',
  json: `{"weights": [${'0, '.repeat(39)}0], "points": [${'{"x": 0, "y": 2}, '.repeat(4)}{"x": 1, "y": 2}]}`,
  markup: '<verdict>guilty</verdict>\n<reasoning>The prints match.</reasoning>\n<score>9</score>',
  chinese:
    '今年港口很早就结冰了，渡轮一直停到三月。我们唱了一整夜的歌，谁也没有睡。我们唱了一整夜的歌，谁也没有睡。🌍🌍完。',
};

/** As a tokeniser cuts: a word with the space before it, a run of digits, or a mark. */
const tokensOf = (text) => text.match(/ ?[A-Za-z]+| ?\d+| ?(\S)\1*|\s+/gu);

function* everyCut(text, pieces = tokensOf(text)) {
  for (let count = 1; count < pieces.length; count++) {
    const before = pieces.slice(0, count).join('');
    if (before.trim() && text.slice(before.length).trim()) yield [before, text.slice(before.length)];
  }
}

function join(before, reply, pieces = [...reply], mode = 'append') {
  const seam = new Seam(before, mode, mode === 'append' ? quoteOf(before) : undefined);
  const text = before + pieces.map((piece) => seam.push(piece)).join('') + seam.push('', true);
  return { text, repeatedQuote: seam.repeatedQuote, wasGuessed: seam.wasGuessed };
}

const obeys = (before, after) => quoteOf(before) + before.slice(before.trimEnd().length) + after;
const goesOn = (_before, after) => after;
const startsOver = (before, after) => before + after;
const thinks = (model, gap) => (before, after) => `<think>Where was I?</think>${gap}${model(before, after)}`;
const reopens = (model) => (before, after) => {
  const fence = openFence(before);
  const isInside = fence && fence.start <= before.length;
  return (isInside ? `\`\`\`${fence.language}\n` : '') + model(before, after);
};
const restartsBlock = (before, after) => {
  const start = openFence(before)?.start;
  return start <= before.length ? before.slice(start) + after : after;
};
const MODELS = {
  'repeats the quote': obeys,
  'goes straight on': goesOn,
  'starts over': startsOver,
  'reopens the fence and repeats the quote': reopens(obeys),
  'reopens the fence and goes on': reopens(goesOn),
  'reopens the fence and starts its code over': reopens(restartsBlock),
  'thinks and repeats the quote': thinks(obeys, '\n\n'),
  'thinks and goes on': thinks(goesOn, ''),
  'thinks, leaves a blank line and goes on': thinks(goesOn, '\n\n'),
  'thinks and starts over': thinks(startsOver, '\n\n'),
};

const wrongJoins = (text, model, pieces) =>
  [...everyCut(text, pieces)].flatMap(([before, after]) => {
    const joined = join(before, model(before, after)).text;
    return joined === text ? [] : `${before.slice(-24)}¦${joined.slice(before.length, before.length + 24)}`;
  });

describe.each(Object.entries(TEXTS))('%s', (_kind, text) => {
  test.each(Object.entries(MODELS))(
    'cut at every token comes back exactly from a model that %s',
    (_name, model) => {
      expect(wrongJoins(text, model)).toEqual([]);
    },
  );

  test('cut at every character comes back exactly from a model that repeats the quote', () => {
    expect(wrongJoins(text, obeys, [...text])).toEqual([]);
  });

  test('loses only white space to a model that ignores the quote and trims its reply', () => {
    for (const [before, after] of everyCut(text)) {
      const joined = join(before, after.trimStart());
      expect(joined.text.replace(/\s/g, '')).toBe(text.replace(/\s/g, ''));
      if (joined.text !== text && !/\s$/.test(before)) expect(joined.wasGuessed).toBe(true);
    }
  });
});

test('how the reply is cut into pieces changes nothing', () => {
  const cases = Object.values(TEXTS).flatMap((text) => [...everyCut(text)]);
  const holds = ([before, after], model, places) => {
    const reply = model(before, after);
    expect(join(before, reply, cutAt(reply, places))).toEqual(join(before, reply, [reply]));
  };
  fc.assert(fc.property(fc.constantFrom(...cases), fc.constantFrom(...Object.values(MODELS)), cuts, holds), {
    seed: 4,
    numRuns: 500,
  });
});

test('lines that recur in any order all arrive, whether or not the quote is repeated', () => {
  const lines = [
    ROW,
    '| Ada | fish | pending |\n',
    'total = add(total, 1);\n',
    'rest = add(total, 1);\n',
    'We sang all night. ',
    '0, ',
  ];
  const holds = (drawn) => {
    const text = `Here is what was found:\n${drawn.join('')}`;
    expect([...wrongJoins(text, obeys), ...wrongJoins(text, goesOn)]).toEqual([]);
  };
  fc.assert(fc.property(fc.array(fc.constantFrom(...lines), { maxLength: 8 }), holds), {
    seed: 4,
    numRuns: 60,
  });
});

describe('a text that is all one pattern', () => {
  test.each([['0, '], [ROW], ['ab']])(
    'of %j keeps its count, whether or not the quote is repeated',
    (unit) => {
      for (const count of [6, 20, 500]) {
        const [before, after] = [unit.repeat(count), unit.repeat(count + 3)];
        for (const model of [obeys, goesOn])
          expect(join(before, model(before, after)).text).toBe(before + after);
      }
    },
  );

  test('of one character is not quoted, and nothing is dropped', () => {
    expect(quoteOf('0'.repeat(900))).toBeUndefined();
    expect(join('0'.repeat(900), '0'.repeat(900)).text).toHaveLength(1800);
  });

  test('keeps a first row that is followed by more of the same', () => {
    expect(join(ROW, ROW.repeat(4)).text).toBe(ROW.repeat(5));
  });
});

test.each([
  ['its last words', 'It was a dark and stormy ', 'a dark and stormy night.', 'night.'],
  ['its sentence', 'Hello. It was late, and the', 'It was late, and the rain fell.', ' rain fell.'],
  ['its line of code', '```py\nif a:\n    cou', '```py\n    count = 0', 'nt = 0'],
  ['the quote after an ellipsis', 'It was a dark and stormy', '...a dark and stormy night.', ' night.'],
  [
    'the quote with other white space',
    'It was a dark and stormy ',
    'was a  dark\nand stormy\nnight.',
    '\nnight.',
  ],
  ['half of the answer, and stops', TEXTS.prose, TEXTS.prose.slice(0, -20), ''],
])('a model that repeats %s adds only what is new', (_name, before, reply, added) => {
  expect(join(before, reply).text).toBe(before + added);
});

test.each([
  ['and the', 'ferries stayed', ' '],
  ['and the fer', 'ries stayed', ''],
  ['over the', 're is', ''],
  ['The ferries left. Two ferries', 'stayed', ' '],
  ['It froze.', 'Nobody minded', ' '],
  ['It costs 3.', '50 now', ''],
  ['early that year,', 'and the', ' '],
  ['name,age\nAda,', 'ten', ''],
  ['Steps:', '1. Wait', '\n'],
  ['| a | b |\n| 1 | 2 |', '| 3 | 4 |', '\n'],
  ['```python\ndef total(items):', 'count = 0', '\n    '],
  ['```python\ndef total(items):\n', 'count = 0', '    '],
  ['```python\ndef f():\n    count = 0', 'for item in items:', '\n    '],
  ['```js\n  run();', '```', '\n'],
  ['港口结冰', '渡轮', ''],
])('between %j and %j it guesses %j, and says so', (before, reply, space) => {
  expect(join(before, reply)).toMatchObject({ text: before + space + reply, wasGuessed: true });
});

test('a seam that the quote or the white space settles is no guess', () => {
  const before = 'The harbour froze early, and the';
  expect(join(before, obeys(before, ' ferries'))).toMatchObject({ repeatedQuote: true, wasGuessed: false });
  expect(join(before, ' ferries')).toMatchObject({ repeatedQuote: false, wasGuessed: false });
});

test('a fence that closes the block stays, and one around the rest of bare JSON goes', () => {
  expect(join('```\nrun()\n', '```\nThat is all.').text).toBe('```\nrun()\n```\nThat is all.');
  expect(join('```\nrun()\n', '```\nstop()\n```').text).toBe('```\nrun()\nstop()\n```');
  expect(join('{"a": [1, ', '```json\n2]}\n```\n').text).toBe('{"a": [1, 2]}');
});

test.each([
  ['goes on with them', 'so.</think>Yes.'],
  ['opens its own', '<think>so.</think>Yes.'],
  ['starts them over', '<think>Hm, let me see, so.</think>Yes.'],
  ['thinks, and then repeats the quote', '<think>Where?</think>Hm, let me see, so.</think>Yes.'],
])('thoughts that were cut are ended by a model that %s', (_name, reply) => {
  expect(join('<think>Hm, let me see, ', reply).text).toBe('<think>Hm, let me see, so.</think>Yes.');
});

test('a second try says a short remark once, and a new one as it is', () => {
  expect(join('On it.', '', ['On ', 'it.'], 'redo').text).toBe('On it.');
  expect(join('On it. ', '', ['On ', 'my way.'], 'redo').text).toBe('On it. On my way.');
});

test('text passes as soon as it cannot be a repeat', () => {
  const before = 'The quick brown fox jumps over ';
  const pushed = (...pieces) => {
    const seam = new Seam(before, 'append', quoteOf(before));
    return pieces.map((piece) => seam.push(piece));
  };
  expect(pushed('The quick ', 'red', ' The')).toEqual(['', 'The quick red', ' The']);
  expect(pushed('lazy', ' dogs')).toEqual(['lazy', ' dogs']);
  expect(pushed(quoteOf(before), ' t', 'he')).toEqual(['', 't', 'he']);
});

test('a long answer that is started over in small pieces is joined', () => {
  const before = Array.from({ length: 20_000 }, (_, n) => `Line ${n} is here`).join('.\n');
  expect(join(before, '', `${before} too.`.match(/.{1,4}/gs)).text).toBe(`${before} too.`);
});
