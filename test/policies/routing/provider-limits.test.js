import { expect, test } from 'vitest';
import { after, ok, simulate } from '../../support/simulation.js';

const slow = after(1000, ok);
const startTimes = (sim) => sim.calls.map(({ at }) => Math.floor(at / 1000));
const from = (client) => [{ user: client }, { authorization: client }];

test('a request over max_concurrent goes to a ready target, or else waits', async () => {
  const providers = { a: { max_concurrent: 2 } };
  const spilled = await simulate({ a: slow, b: slow }, { providers });
  await spilled.together(3);
  expect(spilled.trace()).toBe('a1@0 a1@0 b1@0');
  const queued = await simulate({ a: slow }, { providers });
  await queued.together(5);
  expect(startTimes(queued)).toEqual([0, 0, 1, 1, 2]);
});

test('a request that waits for several providers takes the first with room', async () => {
  const one = { max_concurrent: 1 };
  const sim = await simulate({ a: after(5000, ok), b: slow }, { providers: { a: one, b: one } });
  await sim.together(3);
  expect(sim.trace()).toBe('a1@0 b1@0 b1@1000');
});

test('no 60 s holds more than rpm calls', async () => {
  const sim = await simulate(
    { a: ok },
    { providers: { a: { rpm: 3 } }, route: { retry: { patience: '5m' } } },
  );
  await sim.together(7);
  expect(startTimes(sim)).toEqual([0, 0, 0, 61, 61, 61, 122]);
});

test('tpm counts max_tokens up front, and the real usage once it is known', async () => {
  const sim = await simulate({ a: slow }, { providers: { a: { tpm: 1000 } } });
  await sim.together(3, { max_tokens: 400 });
  expect(startTimes(sim)).toEqual([0, 0, 1]);
});

test('a request larger than the whole tpm passes when the minute is idle', async () => {
  const sim = await simulate({ a: ok }, { providers: { a: { tpm: 100 } } });
  expect((await sim.request({ max_tokens: 5000 })).outcome).toBe('success');
});

test('the wait ends with patience, in a 429 that an SDK may retry', async () => {
  const sim = await simulate({ a: ok }, { providers: { a: { rpm: 1 } } });
  const [, { refusal, call, endedAt }] = await sim.together(2);
  expect(refusal).toMatchObject({ status: 429, code: 'provider_limit', final: false });
  expect(endedAt - call.startedAt).toBe(30_000);
});

test('one busy client does not starve another', async () => {
  const sim = await simulate({ a: slow }, { providers: { a: { max_concurrent: 1 } } });
  const clients = ['busy', 'busy', 'busy', 'busy', 'busy', 'calm'];
  await sim.finish(Promise.all(clients.map((client) => sim.begin(...from(client)).done)));
  expect(sim.calls.map(({ body }) => body.user)).toEqual(['busy', 'busy', 'calm', 'busy', 'busy', 'busy']);
});

test("a full queue turns away the busiest client's newest request", async () => {
  const sim = await simulate(
    { a: slow },
    { providers: { a: { max_concurrent: 1 } }, top: { limits: { max_queue: 2 } } },
  );
  const clients = ['busy', 'busy', 'busy', 'busy', 'calm'];
  const reports = await sim.finish(Promise.all(clients.map((client) => sim.begin(...from(client)).done)));
  expect(reports.map(({ refusal }) => refusal?.code)).toEqual([
    undefined,
    undefined,
    'queue_full',
    'queue_full',
    undefined,
  ]);
});

test('a caller who leaves gives up the place', async () => {
  const sim = await simulate({ a: slow }, { providers: { a: { max_concurrent: 1 } } });
  const [first, second, third] = ['1', '2', '3'].map((user) => sim.begin({ user }));
  await sim.pass(10).then(second.leave);
  await sim.finish(Promise.all([first.done, third.done]));
  expect(sim.calls.map(({ body, at }) => `${body.user}@${at}`)).toEqual(['1@0', '3@1000']);
});
