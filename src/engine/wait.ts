import { type ErrorResponse, type Key, type Provider, tokensWanted } from '../core/index.js';
import type { Waiter } from '../state/provider-limiter.js';
import type { Run } from './request-state.js';

const QUEUE_FULL: ErrorResponse = {
  status: 429,
  code: 'queue_full',
  message: 'The provider is at its configured limit, and its queue is full (limits.max_queue).',
  retryAfterMs: 1000,
};

/** Waits until a time, or until one of the providers lets the call through. */
export async function wait(run: Run, until: number, queues: readonly Provider[] = []): Promise<undefined> {
  const { deps, call } = run;
  const since = run.now;
  // With no client keys, callers can be told apart only by the token they send.
  const lane = call.client.key ? call.client.name : String(call.headers.authorization);
  const gates = [...new Set(queues)].map((provider) => ({ provider, gate: run.state.limiter(provider) }));
  run.admittedTo = undefined;

  await interruptibly(run, (done) => {
    const callOff = deps.after(until - since, done);
    let evictions = 0;
    const places = gates.map(({ provider, gate }) => {
      const waiter: Waiter = {
        lane,
        tokens: tokensWanted(run.body),
        limits: provider.limits as Waiter['limits'],
        admit() {
          run.admittedTo = provider;
          done();
        },
        evict: () => void (++evictions === gates.length && run.stop(QUEUE_FULL)),
      };
      gate.join(waiter, deps.config.limits.maxQueue);
      return { gate, waiter };
    });
    return () => {
      callOff();
      for (const { gate, waiter } of places) gate.queue.remove(lane, waiter);
    };
  });

  // A timer can fire a hair before the clock agrees, and every wait must use up some patience.
  run.waitedMs += Math.max(1, run.now - since);
  const queuedOn = run.admittedTo ?? queues[0];
  if (queuedOn) deps.observers.leftQueue(queuedOn, run.now - since);
}

export async function whileRefreshing(run: Run, provider: Provider, refused: Key): Promise<undefined> {
  run.refreshed = [...run.refreshed, provider];
  await interruptibly(run, (done) => {
    run.deps.replaceKey(provider, refused).then(done);
    return run.deps.after(run.call.deadline - run.now, done);
  });
}

/** Resolves when `start` says it is done, or the call stops. `start` returns how to clean up. */
async function interruptibly(run: Run, start: (done: () => void) => () => void): Promise<void> {
  const activity = { cancel() {} };
  let cleanUp = () => {};
  run.track(activity);
  await new Promise<void>((done) => {
    activity.cancel = done;
    cleanUp = start(done);
  });
  cleanUp();
  run.untrack(activity);
  run.now = run.deps.clock();
}
