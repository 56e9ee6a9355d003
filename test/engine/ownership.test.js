import { expect, test } from 'vitest';
import { hooksOf } from '../../src/engine/hooks.js';
import { startChain } from '../support/proxy.js';
import { ok, sequence, silent, simulate, status } from '../support/simulation.js';
import { answers, isDown } from '../support/upstream.js';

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

test.each([false, true])(
  'an observer is handed every field that it ever was (stream: %s)',
  async (stream) => {
    const { promise, resolve } = deferred();
    const { proxy } = await startChain(
      { a: isDown, b: answers('Hi') },
      { route: { retry: false }, options: { observer: { requestEnded: resolve } } },
    );
    await proxy.chat({ stream });
    const report = await promise;
    const has = (object, names) =>
      expect(Object.keys(object)).toEqual(expect.arrayContaining(names.split(' ')));
    has(report, 'call attempts fallbacks rescues serving children outcome refusal endedAt');
    has(report.call, 'id endpoint route client body stream session headers startedAt deadline parent');
    has(
      report.serving,
      'target key body leg rescue free compression jitter startedAt probe headers committedAt',
    );
    has(report.serving, 'heardAt endedAt result failure usage replyId');
    expect(report.serving.target).toMatchObject({ id: 'b/b-model', place: 1, slot: 'chat b/b-model' });
    expect(report.fallbacks).toMatchObject([{ from: { id: 'a/a-model' }, reason: 'overloaded' }]);
    expect([report.call.endpoint.name, report.call.body.isReleased]).toEqual(['chat', stream]);
    if (!stream) expect(report.call.body.messages).toHaveLength(1);
  },
);

function deferred() {
  let resolve;
  const promise = new Promise((given) => {
    resolve = given;
  });
  return { promise, resolve };
}
