import { expect, test } from 'vitest';
import { ok, sequence, simulate, status, throttled } from '../../support/simulation.js';

const inTurn = async (sim, count, ...request) => {
  for (let left = count; left > 0; left--) await sim.request(...request);
};
const keysUsed = (sim) => sim.calls.map(({ key }) => key).join(' ');
const badKey = (key, reply) => (call) => (call.key === key ? reply : ok(call));

test('keys take turns, or go in order', async () => {
  const turns = await simulate({ a: ok }, { keys: 3 });
  await inTurn(turns, 4);
  expect(keysUsed(turns)).toBe('a1 a2 a3 a1');
  const ordered = await simulate({ a: ok }, { keys: 3, providers: { a: { key_order: 'in_order' } } });
  await inTurn(ordered, 3);
  expect(keysUsed(ordered)).toBe('a1 a1 a1');
});

test('a session stays on one key, and sessions spread over all of them', async () => {
  const sim = await simulate({ a: ok }, { keys: 3 });
  await inTurn(sim, 3, {}, { 'x-session-id': 'one' });
  await inTurn(sim, 3, { prompt_cache_key: 'one' });
  expect(new Set(sim.calls.map(({ key }) => key)).size).toBe(1);
  for (let session = 0; session < 30; session++) await sim.request({ prompt_cache_key: `s${session}` });
  expect(new Set(sim.calls.map(({ key }) => key)).size).toBe(3);
});

test('a change of key costs no try and no wait', async () => {
  const sim = await simulate(
    { a: sequence(throttled(9), status(401), status(402), ok) },
    { keys: 4, route: { retry: { attempts: 1 } } },
  );
  expect((await sim.request()).outcome).toBe('success');
  expect(sim.calls.map(({ at }) => at)).toEqual([0, 0, 0, 0]);
});

test.each([
  ['a rate limit', throttled(40), 40_000],
  ['a rate limit of a day', throttled(86_400), 3_600_000],
  ['a 401', status(401), 300_000],
  ['a 402', status(402), 3_600_000],
  ['a 403', status(403), 300_000],
])('%s rests the key for its time', async (_name, reply, restMs) => {
  const sim = await simulate(
    { a: badKey('a1', reply) },
    { keys: 2, providers: { a: { key_order: 'in_order' } } },
  );
  await sim.request();
  await sim.pass(restMs - 1);
  await sim.request();
  await sim.pass(1);
  await sim.request();
  expect(keysUsed(sim)).toBe('a1 a2 a2 a1 a2');
});

test('a rate limit holds for one model, and a dead key for all', async () => {
  const route = { targets: ['a/big', 'a/small'] };
  const limited = await simulate({ a: sequence(throttled(60), ok) }, { route });
  expect((await limited.request()).outcome).toBe('success');
  const dead = await simulate({ a: sequence(status(401), ok) }, { route });
  expect((await dead.request()).refusal).toMatchObject({ status: 502, code: 'auth' });
});

test('rate limits that name no wait rest 1, 2, 4 s, and start over after a success', async () => {
  const sim = await simulate(
    { a: sequence(throttled(), throttled(), throttled(), ok, throttled(), ok) },
    { route: { retry: { attempts: 9 } } },
  );
  await inTurn(sim, 2);
  expect(sim.trace()).toBe('a1@0 a1@1000 a1@3000 a1@7000 a1@7000 a1@8000');
});

test('calls that were refused together make one strike', async () => {
  const sim = await simulate({ a: (call) => (call.number <= 5 ? throttled() : ok(call)) });
  await sim.together(5);
  expect(sim.calls.at(-1).at).toBe(1000);
});

test('when nothing else can serve, a dead key is tried every 5 s, and a top-up takes effect', async () => {
  const sim = await simulate({ a: sequence(status(402), status(402), ok) });
  for (let second = 0; second < 12; second++) await sim.together(2).then(() => sim.pass(1000));
  expect(sim.trace()).toBe(
    'a1@0 a1@0 a1@5000 a1@6000 a1@6000 a1@7000 a1@7000 a1@8000 a1@8000 a1@9000 a1@9000 a1@10000 a1@10000 a1@11000 a1@11000',
  );
});

test('a success that reports nothing left cools the key down until it has room for one more', async () => {
  const headers = {
    'x-ratelimit-limit-requests': '60',
    'x-ratelimit-remaining-requests': '0',
    'x-ratelimit-reset-requests': '3s',
  };
  const sim = await simulate({ a: sequence((call) => ({ ...ok(call), headers }), ok) });
  await inTurn(sim, 2);
  expect(sim.trace()).toBe('a1@0 a1@50');
});
