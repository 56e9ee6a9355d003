import fc from 'fast-check';
import { expect, test } from 'vitest';
import { firstItems, lastItems } from '../../src/core/json/outer-items.js';

const bytesOf = (value, indent) => Buffer.from(JSON.stringify(value, null, indent));
const tricky = fc.string({ unit: fc.constantFrom(...'"\\{}[],: é') });
const objects = fc.array(fc.object({ key: tricky, values: [tricky, fc.integer()], maxDepth: 3 }));

test('each item has the same hash from either end, however the list is indented', () => {
  fc.assert(
    fc.property(objects, fc.nat(2), (items, indent) => {
      const alone = items.flatMap((item) => firstItems(bytesOf([item]), 1));
      expect(alone).toHaveLength(items.length);
      expect(firstItems(bytesOf(items, indent), items.length + 1)).toEqual(alone);
      expect([...lastItems(bytesOf(items, indent))].reverse()).toEqual(alone);
    }),
    { seed: 26, numRuns: 300 },
  );
});

test('any other JSON ends the walk', () => {
  fc.assert(
    fc.property(fc.jsonValue(), (value) => {
      const most = Array.isArray(value) ? value.length : Number(typeof value === 'string');
      expect([...lastItems(bytesOf(value))].length).toBeLessThanOrEqual(most);
      expect(firstItems(bytesOf(value), 99).length).toBeLessThanOrEqual(most);
    }),
    { seed: 26, numRuns: 300 },
  );
});

test('a lone string has the hash of the message that it stands for, and other words have another', () => {
  const hashOf = (value) => firstItems(bytesOf(value), 1);
  expect(hashOf('Hello')).toEqual(
    hashOf([{ role: 'user', content: [{ type: 'input_text', text: 'Hello' }] }]),
  );
  expect(hashOf(`${'a'.repeat(5000)}1`)).not.toEqual(hashOf(`${'a'.repeat(5000)}2`));
});
