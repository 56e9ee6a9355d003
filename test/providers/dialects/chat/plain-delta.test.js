import fc from 'fast-check';
import { expect, test } from 'vitest';
import { plainDelta } from '../../../../providers/dialects/chat/target/plain-delta.js';
import { chunk } from './support.js';

const dataOf = (...given) => JSON.stringify(chunk(...given));

test('the usual shapes of a text event are recognised', () => {
  const usual = dataOf({ content: 'four' }, { logprobs: null }, { usage: null, obfuscation: 'x' });
  expect(plainDelta(usual, 'text')).toBe('four');
  expect(plainDelta(dataOf({ role: 'assistant', content: null, reasoning_content: 'hm' }), 'reasoning')).toBe(
    'hm',
  );
  expect(plainDelta(dataOf({ content: '"finish_reason":"stop"' }), 'text')).toBe('"finish_reason":"stop"');
});

test.each([
  dataOf({ reasoning: 'x' }),
  dataOf({ content: 'x' }, { finish_reason: 'stop' }),
  dataOf({ content: 'x' }, {}, { error: 'boom' }),
  dataOf({ content: 'x' }, {}, { usage: { total_tokens: 1 } }),
  dataOf({ content: 'x' }).repeat(2),
])('%j is left to the parser', (data) => {
  expect(plainDelta(data, 'text')).toBeUndefined();
});

test('any text is decoded as the parser would', () => {
  const holds = (content) => expect(plainDelta(dataOf({ content }), 'text')).toBe(content);
  fc.assert(
    fc.property(fc.string({ unit: 'binary' }), (text) => void holds(text)),
    { seed: 7, numRuns: 500 },
  );
});

test('a damaged event that is recognised is still whole JSON with that text in it', () => {
  const damage = fc.constantFrom('', '"', '\\', ',', '{', '}', ']', ':', '\n', 'data: ');
  const holds = (content, at, length, inserted) => {
    const whole = dataOf({ content });
    const data = whole.slice(0, at % whole.length) + inserted + whole.slice((at % whole.length) + length);
    const text = plainDelta(data, 'text');
    if (text) expect(JSON.parse(data).choices[0].delta.content).toBe(text);
  };
  fc.assert(fc.property(fc.string({ minLength: 1 }), fc.nat(), fc.nat(30), damage, holds), {
    seed: 7,
    numRuns: 5000,
  });
});
