import { expect, test } from 'vitest';
import {
  after,
  asking,
  cutStream,
  ok,
  silent,
  simulate,
  status,
  throttled,
} from '../../support/simulation.js';

const route = { retry: { attempts: 1 }, breaker: { failures: 2, cooldown: '10s' } };

/** A primary whose breaker has just opened. Assign to `replies.a` to change what it does. */
async function outage() {
  const replies = { a: status(500), b: ok };
  const sim = await simulate(replies, { route });
  await sim.together(2);
  return { sim, replies };
}

test('after the cooldown exactly one request probes, and its answer restores the primary', async () => {
  const { sim, replies } = await outage();
  replies.a = after(500, ok);
  await sim.pass(9999);
  await sim.together(5);
  expect(sim.callsOn('a')).toBe(2);
  await sim.pass(1);
  await sim.together(5);
  expect(sim.callsOn('a')).toBe(3);
  await sim.together(5);
  expect(sim.callsOn('a')).toBe(8);
});

test('a failed probe doubles the cooldown, up to 5 minutes', async () => {
  const { sim } = await outage();
  for (let second = 0; second < 1000; second += 10) await sim.pass(10_000).then(() => sim.request());
  const probes = sim.calls.filter(({ name }) => name === 'a').slice(2);
  expect(probes.map(({ at }) => at / 1000)).toEqual([10, 30, 70, 150, 310, 610, 910]);
});

test('a probe with no verdict frees its slot', async () => {
  const { sim, replies } = await outage();
  await sim.pass(10_000);
  replies.a = silent;
  const abandoned = sim.begin();
  abandoned.leave();
  await abandoned.done;
  replies.a = ok;
  expect((await sim.request()).attempts).toMatchObject([{ probe: true, result: 'ok' }]);
});

test('a breaker never turns away a request that has nowhere else to go', async () => {
  const { sim, replies } = await outage();
  Object.assign(replies, { a: ok, b: status(404) });
  expect((await sim.request()).serving.target.id).toBe('a/m');
});

test.each([
  ["a caller's mistake", status(400)],
  ['a rate limit', throttled(1)],
])('%s never opens it', async (_name, reply) => {
  const sim = await simulate({ a: reply, b: ok }, { route });
  for (let left = 5; left > 0; left--) await sim.request().then(() => sim.pass(1000));
  expect(sim.callsOn('a')).toBe(5);
});

test('a break after the commit counts', async () => {
  const sim = await simulate({ a: cutStream, b: ok }, { route });
  const outcomes = [];
  for (let left = 3; left > 0; left--)
    outcomes.push((await sim.request(asking(`${left}`, { stream: true }))).outcome);
  expect(outcomes).toEqual(['failed', 'failed', 'success']);
});

test('a caller who leaves counts for nothing, unless the provider had been silent for 20 s', async () => {
  const sim = await simulate({ a: silent });
  const resultAfter = async (ms) => {
    const { done, leave } = sim.begin();
    await sim.pass(ms).then(leave);
    const { outcome, attempts } = await done;
    return [outcome, ...attempts.map(({ result }) => result)];
  };
  expect(await resultAfter(19_999)).toEqual(['cancelled', 'cancelled']);
  expect(await resultAfter(20_000)).toEqual(['cancelled', 'timeout']);
});

test('a first token does not close it: a probe that breaks off is a failed one', async () => {
  const { sim, replies } = await outage();
  replies.a = cutStream;
  await sim.pass(10_000);
  expect((await sim.request({ stream: true })).outcome).toBe('failed');
  await sim.pass(19_999);
  expect((await sim.request({ stream: true })).serving.target.id).toBe('b/m');
  expect(sim.callsOn('a')).toBe(3);
});

test('behind it a request gets one try, though those that opened it keep theirs', async () => {
  const sim = await simulate({ a: after(1, status(500)) }, { route: { breaker: route.breaker } });
  const tries = ({ attempts }) => attempts.length;
  expect((await sim.together(2)).map(tries)).toEqual([3, 3]);
  expect(tries(await sim.request())).toBe(1);
  await sim.pass(10_000);
  expect((await sim.request()).attempts).toMatchObject([{ probe: true }]);
});
