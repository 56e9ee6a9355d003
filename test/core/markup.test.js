import { describe, expect, test } from 'vitest';
import { lift } from '../../policies/rescue/repair-tool-calls/lift.js';
import { LeakFinder, leakIn } from '../../src/core/index.js';
import { MARKUPS } from '../support/markups.js';
import { seededRandom } from '../support/random.js';

const isOffered = (name) => name === 'book';
const tools = new Map([['book', { properties: { city: { type: 'string' } } }]]);
const CALL = { name: 'book', arguments: '{"city":"Bergen","nights":2}' };

describe.each(MARKUPS)('a call in the markup %s', (_name, markup) => {
  test('is found wherever the text is cut, and after a code block of any length', () => {
    const random = seededRandom(7);
    for (let length = 1500; length < 2100; length += 23) {
      const before = `\`\`\`\n${'x'.repeat(length)}\n\`\`\`\nOn it. `;
      const text = before + markup;
      const finder = new LeakFinder(isOffered);
      for (let at = 0, end = 0; at < text.length; at = end) {
        end = at + 1 + Math.floor(random() * 9);
        finder.read(text.slice(at, end));
      }
      expect(finder.end()?.at).toBe(before.length);
    }
  });

  test('is lifted from the text, and from thoughts that end in it', () => {
    const text = `On it.\n${markup}`;
    expect(lift({ text, parts: [] }, tools)).toEqual({ text: 'On it.\n', calls: [CALL] });
    expect(lift({ text: '', parts: [{ kind: 'reasoning', text }] }, tools)).toEqual({
      text: '',
      calls: [CALL],
    });
  });

  test('passes when it is quoted or discussed', () => {
    const line = markup.replaceAll('\n', '').replaceAll('```', '');
    const quoted = [
      `Like so:\n\`\`\`\`xml\n${markup}\n\`\`\`\``,
      `~~~\n${markup}\n~~~`,
      `It prints \`${line}\``,
      markup.replace(/^/gm, '> '),
      `Like so:\n\n${markup.replace(/^/gm, '    ')}`,
      JSON.stringify({ example: markup }),
      `The model writes ${line} when it wants a room.`,
    ];
    expect(quoted.filter((text) => leakIn(text, isOffered))).toEqual([]);
  });
});

test('a tag that is only named, or a draft that the thoughts go on from, is no leak', () => {
  expect(leakIn('<tool_call> opens a call, and so does <|tool_call_begin|>', isOffered)).toBeUndefined();
  expect(leakIn(`${MARKUPS[0][1]}\nNo, I know this already.`, isOffered, true)).toBeUndefined();
});
