import {
  type ErrorResponse,
  holderOf,
  type Provider,
  type RefreshKeys,
  tokensWanted,
  type Wait,
} from '../core/index.js';
import type { Waiter } from '../state/provider-limiter.js';
import { sleep } from './cancellation.js';
import type { RequestState } from './request-state.js';

const QUEUE_FULL: ErrorResponse = {
  status: 429,
  code: 'queue_full',
  message: 'The provider is at its configured limit, and its queue is full (limits.max_queue).',
  retryAfterMs: 1000,
};

/** Waits until a time, or until one of the providers lets the request through. Returns that provider. */
export async function wait(
  request: RequestState,
  { until, queues = [], isWaitingOut }: Wait,
): Promise<Provider | undefined> {
  const { deps, call } = request;
  const since = deps.clock();
  if (isWaitingOut) request.waitOut();
  const lane = holderOf(call);
  const providers = new Set(queues);
  const departures: (() => void)[] = [];
  let admittedTo: Provider | undefined;
  let evictions = 0;

  const admission = new Promise<void>((wake) => {
    for (const provider of providers) {
      const limiter = deps.state.limiter(provider);
      const waiter: Waiter = {
        lane,
        tokens: tokensWanted(call.endpoint, request.leg.body),
        limits: provider.limits as Waiter['limits'],
        admit() {
          admittedTo = provider;
          wake();
        },
        evict: () => void (++evictions === providers.size && request.stop(QUEUE_FULL)),
      };
      departures.push(() => limiter.queue.remove(lane, waiter));
      limiter.join(waiter, deps.config.limits.maxQueue);
    }
  });
  await sleep(until - since, request.cancellation.signal, admission);
  for (const depart of departures) depart();

  const waitedMs = deps.clock() - since;
  // A timer can fire before the clock has moved. Every wait counts for at least 1 ms, so that `patience` runs out.
  request.waited(Math.max(1, waitedMs));
  const queuedOn = admittedTo ?? queues[0];
  if (queuedOn) deps.observers.leftQueue(queuedOn, waitedMs);
  return admittedTo;
}

export async function refreshKeys(
  request: RequestState,
  { provider, refused }: RefreshKeys,
): Promise<undefined> {
  const { deps, call, cancellation } = request;
  request.refreshing(provider);
  await sleep(call.deadline - deps.clock(), cancellation.signal, deps.replaceKey(provider, refused));
}
