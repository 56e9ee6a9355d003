import fc from 'fast-check';
import { expect, it } from 'vitest';
import { FairCache } from '../../src/state/fair-cache.js';
import { State } from '../../src/state/state.js';

it("drops the largest holder's least recently used entry", () => {
  const evicted = [];
  const cache = new FairCache(4, (value) => evicted.push(value));
  const put = (key, size = 1) => cache.set(key, key, { holder: key[0], size });
  for (const key of ['b1', 'a1', 'a2', 'a3']) put(key);
  cache.get('a1');
  put('b2');
  put('c1', 5);
  expect([evicted, cache.values()]).toEqual([['a2'], ['b1', 'a1', 'a3', 'b2']]);
});

it('stays within its size, and takes nothing from a holder that is within an equal share', () => {
  const write = fc.record({
    holder: fc.constantFrom('a', 'b', 'c'),
    id: fc.nat(20),
    size: fc.integer({ min: 1, max: 50 }),
  });
  const holds = (writes) => {
    const held = (holders) =>
      cache.values().reduce((sum, { holder, size }) => sum + (holders.includes(holder) ? size : 0), 0);
    const cache = new FairCache(90, ({ holder, size }) => expect(held(holder) + size).toBeGreaterThan(30));
    for (const entry of writes) {
      cache.set(entry.holder + entry.id, entry, entry);
      expect(held('abc')).toBeLessThanOrEqual(90);
    }
  };
  fc.assert(fc.property(fc.array(write, { maxLength: 60, size: 'max' }), holds), { seed: 3 });
});

it("keeps one client's session data while another's overflows", () => {
  const state = new State(() => 0);
  const [quiet, busy] = ['quiet', 'busy'].map((name) => state.sessionDataOf({ name }));
  state.apply(quiet.entry('turn', 'mine'));
  const text = 'x'.repeat(250_000);
  for (let turn = 0; turn < 150; turn++) state.apply(busy.entry(`${turn}`, text));
  expect([quiet.get('turn'), busy.get('0'), busy.get('149')]).toEqual(['mine', undefined, text]);
});
