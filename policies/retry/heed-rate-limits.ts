import { cooldownId, type Learner } from '../../src/core/index.js';
import { type Exhausted, exhausted } from '../../src/core/waits.js';

/** Where a limit is not stated, this share of the time to a full bucket is taken to make room. */
const ASSUMED_SHARE = 0.1;
/** This cooldown is a forecast, so a request with nowhere else to go must be able to sit it out. */
const MAX_SHARE_OF_PATIENCE = 0.5;

/** Cools a key down when a successful reply reports nothing left, before the provider has to refuse it. */
export const heedRateLimits: Learner = {
  committed({ now, state, call }, { headers, key, target, body }) {
    if (!headers || key.caller) return undefined;
    let waitMs = 0;
    for (const meter of exhausted(headers, now))
      waitMs = Math.max(waitMs, untilRoom(meter, body.roughTokens));
    waitMs = Math.ceil(Math.min(waitMs, call.route.retry.patienceMs * MAX_SHARE_OF_PATIENCE));
    if (waitMs === 0) return undefined;

    const id = cooldownId(target.provider, key, target.model);
    const epoch = state.fact('cooldown', id)?.epoch ?? 0;
    return { kind: 'cooldown', id, at: now, until: now + waitMs, epoch, reason: 'rate_limit', strikes: 0 };
  },
};

/** A reset is the time to a full bucket. Buckets refill steadily, so room for one more such request comes sooner. */
function untilRoom({ header, limit, resetMs = 0 }: Exhausted, tokens: number): number {
  const needed = header.includes('tokens') ? tokens : 1;
  return limit ? (resetMs * Math.min(needed, limit)) / limit : resetMs * ASSUMED_SHARE;
}
