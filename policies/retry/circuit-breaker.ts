import {
  type Attempt,
  type Breaker,
  isOutage,
  type Policy,
  type Situation,
  type StateEvent,
  type Target,
} from '../../src/core/index.js';

const LONGEST_COOLDOWN_MS = 5 * 60_000;

/** The breaker: keeps traffic off a target that is down, and brings it back with one probe. */
export const restore: Policy = {
  hold(situation, target) {
    const breaker = openBreaker(situation, target);
    if (!breaker || isDueAProbe(situation, target, breaker)) return undefined;
    return { kind: 'last-resort', reason: breaker.reason, until: 0 };
  },

  started(situation, { target }) {
    const breaker = openBreaker(situation, target);
    if (!breaker || !isDueAProbe(situation, target, breaker)) return undefined;
    return { kind: 'probe-began', slot: target.slot, at: situation.now };
  },

  committed(situation, { target, probe, startedAt }) {
    const breaker = openBreaker(situation, target);
    const { now } = situation;
    const events: StateEvent[] = probe ? [{ kind: 'probe-ended', slot: target.slot, at: now }] : [];
    // A call from before the outage says nothing about its end.
    if (breaker && startedAt >= breaker.at) {
      events.push({ ...breaker, open: false, at: now, until: now, epoch: breaker.epoch + 1 });
    }
    return events;
  },

  ended(situation, attempt) {
    const { slot } = attempt.target;
    const at = situation.now;
    if (attempt.result === 'ok') return { kind: 'served', slot, at };
    const wasProbing = attempt.probe && attempt.committedAt === undefined;
    const events = afterFailure(situation, attempt, wasProbing);
    return wasProbing ? [...events, { kind: 'probe-ended', slot, at }] : events;
  },
};

function afterFailure({ state, now, call }: Situation, attempt: Attempt, wasProbing: boolean): StateEvent[] {
  const { target, failure } = attempt;
  if (!failure || !isOutage(failure.reason) || failure.staleSocket) return [];
  const { failures, cooldownMs: firstCooldownMs } = call.route.breaker;
  const breaker = state.fact('breaker', target.slot);
  const opened = (cooldownMs: number): Breaker => ({
    kind: 'breaker',
    id: target.slot,
    open: true,
    reason: failure.reason,
    cooldownMs,
    at: now,
    until: now + cooldownMs,
    epoch: (breaker?.epoch ?? 0) + 1,
  });
  if (breaker?.open) {
    const doubledMs = Math.max(firstCooldownMs, Math.min(2 * breaker.cooldownMs, LONGEST_COOLDOWN_MS));
    return wasProbing ? [opened(doubledMs)] : [];
  }
  const isLastStraw = state.health(target).streak + 1 >= failures;
  return [isLastStraw ? opened(firstCooldownMs) : { kind: 'faltered', slot: target.slot, at: now }];
}

function openBreaker({ state }: Situation, target: Target): Breaker | undefined {
  const breaker = state.fact('breaker', target.slot);
  return breaker?.open ? breaker : undefined;
}

function isDueAProbe({ state, now }: Situation, target: Target, breaker: Breaker): boolean {
  return now >= breaker.until && !state.health(target).probing && state.mayProbe(breaker);
}
