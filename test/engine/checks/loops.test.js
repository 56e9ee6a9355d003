import { describe, expect, test } from 'vitest';
import { Body } from '../../../src/core/index.js';
import { wasAskedFor } from '../../../src/engine/upstream/checks/asked-repeats.js';
import { beforeLoop, LoopFinder } from '../../../src/engine/upstream/checks/loops.js';
import { seededRandom } from '../../support/random.js';

const lines = (count, line) => Array.from({ length: count }, (_, at) => line(at)).join('');
const PROSE = lines(60, (at) => `Shelf ${at} holds ${(at * 37) % 91} jars. `);

/** The first loop that is found in a text, when it comes in random pieces, and how much had been read by then. */
function find(text, { source = 'answer', seed = 1 } = {}) {
  const random = seededRandom(seed);
  const finder = new LoopFinder(source);
  for (let at = 0; at < text.length; ) {
    const end = at + 1 + Math.floor(random() * 40);
    const loop = finder.read(text.slice(at, end));
    if (loop) return { ...loop, at: end };
    at = end;
  }
  return undefined;
}

function atLimit(text) {
  const finder = new LoopFinder('answer');
  return finder.read(text) ?? finder.cut();
}

describe('a loop', () => {
  test.each([
    ['a sentence', 'I will now check the file again. ', 18_000],
    ['a word', 'so ', 18_000],
    ['Chinese', '我再检查一下这个文件。', 18_000],
    ['Hindi', 'मैं फिर से जाँच करूँगा। ', 18_000],
    ['a paragraph', `${PROSE}\n\n`, 18_000],
    ['a passage that repeats within itself', `Start. ${'again and '.repeat(150)}`, 20_000],
    ['a special token', '<|im_end|>', 50_000],
    ['zeros', '0, ', 50_000],
    ['exclamation marks', '!', 3100],
    ['escaped line breaks', '\\n', 3100],
    ['spaces', ' ', 3100],
  ])('of %s is found, wherever its pieces are cut', (_name, unit, within) => {
    const text = PROSE + unit.repeat(100_000 / unit.length);
    const found = [1, 2, 3].map((seed) => find(text, { seed }));
    expect(found[0].at - PROSE.length).toBeLessThan(within);
    expect(new Set(found.map(({ length }) => length)).size).toBe(1);
  });

  test('of white space needs no period', () => {
    const random = seededRandom(5);
    expect(find(`{"a":${lines(4000, () => ' \n\t'[Math.floor(random() * 3)])}`).kind).toBe('filler');
  });

  test('is found sooner in reasoning, and sooner still at the token limit', () => {
    const text = (times) => PROSE + 'Wait, let me think again. '.repeat(times);
    expect([find(text(220)), find(text(220), { source: 'reasoning' })?.kind]).toEqual([undefined, 'words']);
    expect([atLimit(text(8)), atLimit(text(20))?.kind]).toEqual([undefined, 'words']);
  });

  test('is cut from a text whole', () => {
    expect(beforeLoop(`${PROSE}So${' and on'.repeat(3000)} an`)).toBe(`${PROSE}So`);
  });
});

test.each([
  ['a table of equal rows', '| none yet | open | low |\n'.repeat(1500)],
  ['equal SQL rows', "  ('pending', 'unknown', NULL),\n".repeat(1200)],
  ['SQL rows that count', lines(5000, (at) => `INSERT INTO jars VALUES (${at}, 'empty');\n`)],
  ['zeros', `[${'0, '.repeat(12_000)}0]`],
  ['nulls', `[${'null, '.repeat(6000)}null]`],
  ['a matrix', `[${'0.0, '.repeat(63)}0.0],\n`.repeat(64)],
  ['base64 of zeros', Buffer.alloc(24_000).toString('base64')],
  ['base64 of a pattern', Buffer.alloc(24_000, 'ab').toString('base64')],
  ['verse', lines(900, (at) => `${900 - at} bottles of beer on the wall,\nTake one down, pass it around.\n`)],
  ['indented code', lines(300, (at) => `${' '.repeat(at * 4)}if (ready) {\n`)],
  ['a rule', '─'.repeat(5000)],
])('%s is no loop', (_name, text) => expect(find(text)).toBeUndefined());

describe('repeats', () => {
  const isAsked = (content, unit, times, spell = (text) => text) => {
    const json = JSON.stringify({ model: 'm-2024', max_tokens: 9000, messages: [{ role: 'user', content }] });
    return wasAskedFor(atLimit(unit.repeat(times)), Body.parse(Buffer.from(spell(json))).excerpt);
  };
  const escaped = (json) =>
    json.replace(/[^\0-~]/g, (one) => `\\u${one.charCodeAt(0).toString(16).padStart(4, '0')}`);

  test('were asked for if the last message gives a count that they are within', () => {
    expect(isAsked('Write "I will be good" 1,000 times.', 'I will be good\n', 1000)).toBe(true);
    expect(isAsked('Say that a thousand times', 'Hello there. ', 1000)).toBe(true);
    expect(isAsked('An array of 20000 zeros', '0, ', 20_000)).toBe(true);
    expect(isAsked('把这句话写500遍', '我会好好学习。', 500, escaped)).toBe(true);
  });

  test('were not if they run far past it, or the number is about something else', () => {
    expect(isAsked('Write "I will be good" 10 times.', 'I will be good\n', 1000)).toBe(false);
    expect(isAsked('Fix line 4000 of the parser.', 'Let me look again. ', 1000)).toBe(false);
    expect(isAsked('Hello', '!', 3000)).toBe(false);
  });
});
