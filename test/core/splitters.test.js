import fc from 'fast-check';
import { expect, test } from 'vitest';
import { EventSplitter, splitThoughts, ThoughtSplitter } from '../../src/core/index.js';
import { cutAt, cuts } from '../support/cuts.js';

const textFrom = (...parts) =>
  fc.array(fc.constantFrom(...parts), { maxLength: 40, size: 'max' }).map((list) => list.join(''));

test('events are the same wherever the stream is cut, and nothing is lost', () => {
  fc.assert(
    fc.property(textFrom('data: x', '\n', '\r\n', '\r', ':'), cuts, (text, places) => {
      const splitter = new EventSplitter();
      const events = cutAt(text, places).flatMap((piece) => splitter.push(piece));
      expect(events).toEqual(new EventSplitter().push(text));
      expect(events.join('') + splitter.partial).toBe(text);
    }),
    { seed: 2, numRuns: 2000 },
  );
});

test('only a tag that opens the text marks thoughts', () => {
  expect(splitThoughts('\n<think>hm</think>\n\nYes.')).toEqual({ thoughts: 'hm', content: 'Yes.' });
  expect(splitThoughts('Use <think> tags.')).toEqual({ thoughts: '', content: 'Use <think> tags.' });
  expect(splitThoughts('<thinking>cut of')).toEqual({ thoughts: 'cut of', content: '' });
});

test('thoughts are the same wherever the text is cut', () => {
  fc.assert(
    fc.property(
      textFrom('<think>', '</think>', '<thinking>', '<', '</th', 'a', ' '),
      cuts,
      (text, places) => {
        const splitter = new ThoughtSplitter();
        const parts = [...cutAt(text, places).map((piece) => splitter.push(piece)), splitter.push('', true)];
        const joined = (field) => parts.map((part) => part[field]).join('');
        expect({ thoughts: joined('thoughts'), content: joined('content') }).toEqual(splitThoughts(text));
      },
    ),
    { seed: 3, numRuns: 2000 },
  );
});
