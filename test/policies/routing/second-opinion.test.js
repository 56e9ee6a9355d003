import { expect, test } from 'vitest';
import { ok, simulate, status } from '../../support/simulation.js';

const puzzling = status(400, 'Computer says no.');

async function outcomeOf(replies, route) {
  const sim = await simulate(replies, { route });
  const { refusal } = await sim.request();
  return [sim.calls.map(({ name, body }) => `${name}/${body.model}`).join(' '), refusal?.body];
}

test('a refusal that no rule knows is put to another provider', async () => {
  expect(await outcomeOf({ a: puzzling, b: ok })).toEqual(['a/m b/m', undefined]);
});

test('one more refusal settles it, and the caller gets the first', async () => {
  expect(await outcomeOf({ a: puzzling, b: status(400), c: ok })).toEqual(['a/m b/m', puzzling.chunks[0]]);
});

test('a target that cannot answer has given no opinion', async () => {
  expect(await outcomeOf({ a: puzzling, b: status(404), c: ok })).toEqual(['a/m b/m c/m', undefined]);
  expect(await outcomeOf({ a: puzzling, b: status(404) })).toEqual(['a/m b/m', puzzling.chunks[0]]);
});

test("the same provider is not asked again, but for another vendor's model", async () => {
  const asked = async (targets) => (await outcomeOf({ a: puzzling, b: ok }, { targets }))[0];
  expect(await asked(['a/big', 'a/small', 'b/m'])).toBe('a/big b/m');
  expect(await asked(['a/acme/big', 'a/acme/small', 'a/zenith/m'])).toBe('a/acme/big a/zenith/m');
});

test('fallback_on has the last word', async () => {
  expect((await outcomeOf({ a: puzzling, b: ok }, { fallback_on: ['timeout'] }))[0]).toBe('a/m');
});
