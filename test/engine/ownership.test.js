import { expect, test } from 'vitest';
import { hooksOf } from '../../src/engine/hooks.js';
import { ok, sequence, silent, simulate, status } from '../support/simulation.js';

/** Asks `policy` before the route's own. */
function prepend(sim, policy) {
  const { hooksFor } = sim.deps;
  const first = Object.entries(
    hooksOf({ selectors: [], editors: [], watchers: [], recoveries: [policy], learners: [policy] }),
  );
  sim.deps.hooksFor = (call) =>
    Object.fromEntries(first.map(([hook, own]) => [hook, [...own, ...hooksFor(call)[hook]]]));
  return () => Object.assign(sim.deps, { hooksFor });
}

test('a decision that its hook may not make ends the request, and not the process', async () => {
  const sim = await simulate({ a: status(503) });
  prepend(sim, { onFailure: (_context, _attempt, failure) => ({ kind: 'reject', failure }) });
  expect((await sim.request()).refusal.code).toBe('proxy_error');
  expect(sim.crashes).toHaveLength(1);
});

const throws = () => {
  throw new Error('A bug.');
};

test.each(['started', 'committed', 'ended'])(
  'a probe and a slot are given back though `%s` throws',
  async (hook) => {
    const route = { retry: false, breaker: { failures: 1, cooldown: '1s' } };
    const sim = await simulate(
      { a: sequence(status(503), ok), b: ok },
      { route, providers: { a: { max_concurrent: 1 } } },
    );
    await sim.request();
    await sim.pass(1000);
    const restore = prepend(sim, { [hook]: throws });
    await sim.request();
    restore();
    await sim.pass(60_000);
    expect((await sim.request()).serving.target.id).toBe('a/m');
  },
);

test('a probe is given back though its request cannot be written', async () => {
  const route = { retry: false, breaker: { failures: 1, cooldown: '1s' } };
  const targets = { a: { system_prompt: 'Be brief.', params: { seed: 1 } } };
  const sim = await simulate({ a: sequence(status(503), ok), b: ok }, { route, targets });
  await sim.request();
  await sim.pass(1000);
  const fields = Object.fromEntries(Array.from({ length: 998 }, (_, at) => [`field${at}`, 1]));
  expect((await sim.request(fields)).refusal.status).toBe(400);
  expect((await sim.request()).serving.target.id).toBe('a/m');
});

test('a caller who leaves ends a wait at once', async () => {
  const sim = await simulate({ a: sequence(status(503), silent) });
  const { done, leave } = sim.begin();
  await sim.pass(10);
  leave();
  expect([(await done).outcome, sim.calls.length]).toEqual(['cancelled', 1]);
});
