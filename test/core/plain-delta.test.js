import fc from 'fast-check';
import { expect, test } from 'vitest';
import { plainTextLength } from '../../providers/endpoints/plain-delta.js';

const eventOf = (delta, choice, outer) =>
  `data: ${JSON.stringify({ id: 'c-1', created: 1, choices: [{ index: 0, delta, finish_reason: null, ...choice }], ...outer })}\n\n`;

test('the usual shapes of a text event are recognised', () => {
  expect(
    plainTextLength(eventOf({ content: 'four' }, { logprobs: null }, { usage: null, obfuscation: 'x' })),
  ).toBe(4);
  expect(plainTextLength(eventOf({ role: 'assistant', content: null, reasoning_content: 'hm' }))).toBe(2);
  expect(plainTextLength(eventOf({ content: '"finish_reason":"stop"' }))).toBeGreaterThan(0);
});

test.each([
  eventOf({ content: '' }),
  eventOf({ content: 'x' }, { finish_reason: 'stop' }),
  eventOf({ content: 'x' }, {}, { error: 'boom' }),
  eventOf({ content: 'x' }, {}, { usage: { total_tokens: 1 } }),
  eventOf({ content: 'x' }).repeat(2),
])('%j is left to the parser', (event) => {
  expect(plainTextLength(event)).toBe(0);
});

test('a damaged event that is recognised is still whole JSON with text in it', () => {
  const damage = fc.constantFrom('', '"', '\\', ',', '{', '}', ']', ':', '\n', 'data: ');
  const property = fc.property(
    fc.string({ minLength: 1 }),
    fc.nat(),
    fc.nat(30),
    damage,
    (content, at, length, inserted) => {
      const whole = eventOf({ content });
      const event = whole.slice(0, at % whole.length) + inserted + whole.slice((at % whole.length) + length);
      if (plainTextLength(event) > 0)
        expect(JSON.parse(event.slice(5)).choices[0].delta.content).not.toBe('');
    },
  );
  fc.assert(property, { seed: 7, numRuns: 5000 });
});
