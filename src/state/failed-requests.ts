import {
  type Call,
  callerId,
  type EndedRequest,
  type FailedRequest,
  isOutage,
  requestId,
  type TargetFailure,
} from '../core/index.js';
import { FairCache } from './fair-cache.js';

const MAX_REQUESTS = 10_000;
/** Clients back off for a minute at most before they send a request again. */
const REPEAT_WITHIN_MS = 2 * 60_000;

interface Entry extends FailedRequest {
  readonly until: number;
  /** How many requests with this id have failed, and have not come again yet. */
  expected: number;
}

/** The requests that have just failed, so that a caller's own retry is known for what it is. */
export class FailedRequests {
  private readonly byId = new FairCache<Entry>(MAX_REQUESTS);
  private until = 0;

  /** The failed request that this call repeats. Each failure explains one repeat, and a further copy is a new request. */
  claim(call: Call): FailedRequest | undefined {
    if (call.startedAt >= this.until || this.byId.size === 0 || call.parent) return undefined;
    const id = requestId(call);
    const entry = this.byId.get(id);
    if (!entry) return undefined;
    const hasLapsed = call.startedAt >= entry.until;
    if (hasLapsed || --entry.expected === 0) this.byId.delete(id);
    return hasLapsed ? undefined : entry;
  }

  /** Remembers a request that ended without a good answer. `earlier` is the one that it repeated. */
  add({ call, attempts, outcome, serving, endedAt }: EndedRequest, earlier: FailedRequest | undefined): void {
    if ((outcome === 'success' && !serving?.failure) || call.parent) return;
    const failures = new Map<string, TargetFailure>();
    for (const { target, failure, committedAt } of attempts) {
      if (!failure || !(isOutage(failure.reason) || failure.reason === 'forbidden')) continue;
      const wasAbandoned = outcome === 'cancelled' && failure.reason === 'timeout';
      failures.set(target.breakerKey, {
        reason: failure.reason,
        broke: committedAt !== undefined || wasAbandoned,
      });
    }
    if (failures.size === 0) return;

    const all = new Map([...(earlier?.failures ?? []), ...failures]);
    // Once every target has broken it, only the latest is avoided, and so they take turns.
    const isAllBroken = call.route.targets.every(({ breakerKey }) => all.get(breakerKey)?.broke);
    if (isAllBroken)
      for (const [key, failed] of all) all.set(key, failures.get(key) ?? { ...failed, broke: false });

    const id = requestId(call);
    const same = this.byId.peek(id);
    this.until = endedAt + REPEAT_WITHIN_MS;
    const entry = {
      failures: all,
      failedEverywhere: outcome !== 'cancelled' && serving?.committedAt === undefined,
      until: this.until,
      expected: 1 + (same && same.until > endedAt ? same.expected : 0),
    };
    this.byId.set(id, entry, { holder: callerId(call), size: 1 });
  }
}
