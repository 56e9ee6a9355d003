import {
  type Attempt,
  again,
  attemptsOn,
  blamesKey,
  hasRetryBudget,
  isTransient,
  type Key,
  killsKey,
  type Learner,
  type Recovery,
  type Selector,
} from '../../src/core/index.js';

// With nowhere else to go, pauses must outlast the blips that an SDK's own retries would.
const LONE_PAUSE_MS = 1000;
const DRILL_COOLDOWN_MS = 1000;

/** Gives each target its tries, with a growing pause between them. */
export const backOff: Selector & Recovery & Learner = {
  hold(context, target, key) {
    const tried = attemptsOn(context, target);
    const last = tried.at(-1);
    if (!last?.failure) return undefined;
    const { now, state, call } = context;
    const { reason, retryAfterMs = 0 } = last.failure;
    if (isChangeOfKey(tried, key)) return undefined;

    const tries = tried.filter((attempt, index) => costsATry(attempt, tried.slice(0, index))).length;
    const isWorthRetrying = isTransient(reason) || blamesKey(reason) || reason === 'timeout';
    if (!isWorthRetrying || tries >= call.route.retry.attempts) return { kind: 'out', reason };
    if (!hasRetryBudget(state.health(target), now)) return { kind: 'out', reason, overBudget: true };

    const failedAt = last.endedAt ?? now;
    // The key's cooldown is the backoff. A drill puts no key on cooldown, so its request is held as if it had.
    if (blamesKey(reason)) {
      if (!last.failure.injected) return undefined;
      if (killsKey(reason)) return { kind: 'out', reason };
      const until = failedAt + DRILL_COOLDOWN_MS;
      return until > now ? { kind: 'cooldown', reason, until } : undefined;
    }
    if (reason === 'timeout') return { kind: 'cooldown', reason, until: failedAt };
    const pauseMs = Math.ceil(call.route.retry.baseDelayMs * 2 ** (tries - 1) * (0.5 + last.jitter / 2)) || 1;
    const until = failedAt + Math.max(pauseMs, retryAfterMs);
    const untilAlone = failedAt + Math.max(LONE_PAUSE_MS + pauseMs, retryAfterMs);
    return until > now ? { kind: 'pause', reason, until, untilAlone } : undefined;
  },

  onFailure: (_context, attempt, failure) => (failure.staleSocket ? again(attempt) : undefined),

  started(context, attempt) {
    if (context.attempts.length === 1) return undefined;
    const before = attemptsOn(context, attempt.target).slice(0, -1);
    const isRetry = attempt.rescue === 'hedge' || (before.length > 0 && costsATry(attempt, before));
    return isRetry ? { kind: 'retried', breakerKey: attempt.target.breakerKey, at: context.now } : undefined;
  },
};

function costsATry(attempt: Attempt, before: readonly Attempt[]): boolean {
  return !attempt.free && !isChangeOfKey(before, attempt.key);
}

function isChangeOfKey(before: readonly Attempt[], key: Key): boolean {
  const isUnused = before.every((attempt) => attempt.key.fingerprint !== key.fingerprint);
  return isUnused && blamesKey(before.at(-1)?.failure?.reason);
}
