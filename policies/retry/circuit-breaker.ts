import {
  type Attempt,
  type Breaker,
  isOutage,
  type Policy,
  type PolicyContext,
  type StateEvent,
  type Target,
} from '../../src/core/index.js';

const MAX_COOLDOWN_MS = 5 * 60_000;

/** The breaker: keeps traffic off a target that is down, and brings it back with one probe. */
export const circuitBreaker: Policy = {
  hold(context, target) {
    const breaker = openBreaker(context, target);
    if (!breaker || isDueAProbe(context, target, breaker)) return undefined;
    return { kind: 'last-resort', reason: breaker.reason, until: 0 };
  },

  started(context, { target }) {
    const breaker = openBreaker(context, target);
    if (!breaker || !isDueAProbe(context, target, breaker)) return undefined;
    return { kind: 'probe-began', breakerKey: target.breakerKey, at: context.now };
  },

  committed(context, { target, startedAt }) {
    const breaker = openBreaker(context, target);
    const { now } = context;
    // A call from before the outage says nothing about its end.
    if (!breaker || startedAt < breaker.at) return undefined;
    return { ...breaker, open: false, at: now, until: now, epoch: breaker.epoch + 1 };
  },

  ended(context, attempt) {
    const { breakerKey } = attempt.target;
    const at = context.now;
    if (attempt.result === 'ok') return { kind: 'served', breakerKey, at };
    const wasProbing = attempt.probe && attempt.committedAt === undefined;
    return afterFailure(context, attempt, wasProbing);
  },
};

function afterFailure(
  { state, now, call }: PolicyContext,
  attempt: Attempt,
  wasProbing: boolean,
): StateEvent[] {
  const { target, failure } = attempt;
  if (!failure || !isOutage(failure.reason) || failure.staleSocket) return [];
  const { failures, cooldownMs: firstCooldownMs } = call.route.breaker;
  const breaker = state.fact('breaker', target.breakerKey);
  const opened = (cooldownMs: number): Breaker => ({
    kind: 'breaker',
    id: target.breakerKey,
    open: true,
    reason: failure.reason,
    cooldownMs,
    at: now,
    until: now + cooldownMs,
    epoch: (breaker?.epoch ?? 0) + 1,
  });
  if (breaker?.open) {
    const doubledMs = Math.max(firstCooldownMs, Math.min(2 * breaker.cooldownMs, MAX_COOLDOWN_MS));
    return wasProbing ? [opened(doubledMs)] : [];
  }
  const isLastStraw = state.health(target).streak + 1 >= failures;
  return [
    isLastStraw ? opened(firstCooldownMs) : { kind: 'faltered', breakerKey: target.breakerKey, at: now },
  ];
}

function openBreaker({ state }: PolicyContext, target: Target): Breaker | undefined {
  const breaker = state.fact('breaker', target.breakerKey);
  return breaker?.open ? breaker : undefined;
}

function isDueAProbe({ state, now }: PolicyContext, target: Target, breaker: Breaker): boolean {
  return now >= breaker.until && !state.health(target).probing && state.mayProbe(breaker);
}
