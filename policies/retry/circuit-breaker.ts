import {
  type Attempt,
  attemptsOn,
  type Breaker,
  type Failure,
  isOutage,
  type Learner,
  type PolicyContext,
  type Selector,
  type StateEvent,
  type Target,
} from '../../src/core/index.js';

const MAX_COOLDOWN_MS = 5 * 60_000;

/** Keeps traffic off a target that is down, and brings it back with one probe. */
export const circuitBreaker: Selector & Learner = {
  hold(context, target) {
    const breaker = openBreaker(context, target);
    const last = attemptsOn(context, target).at(-1);
    if (last?.failure && wasOnlyTry(context, last, breaker))
      return { kind: 'out', reason: last.failure.reason };
    if (!breaker || isDueAProbe(context, target, breaker)) return undefined;
    return { kind: 'last-resort', reason: breaker.reason, until: 0 };
  },

  started(context, { target }) {
    const breaker = openBreaker(context, target);
    if (!breaker || !isDueAProbe(context, target, breaker)) return undefined;
    return { kind: 'probe-began', breakerKey: target.breakerKey, at: context.now };
  },

  ended: (context, attempt) => (attempt.result === 'ok' ? afterSuccess : afterFailure)(context, attempt),
};

const isTargetsFault = (failure: Failure | undefined): failure is Failure =>
  isOutage(failure?.reason) && !failure?.staleSocket;

/** One caller's request can bring these about, so they are no proof of an outage. */
const mayBeRequestsFault = (failure: Failure | undefined) =>
  isTargetsFault(failure) && (failure.isModelsOwn === true || failure.status === 403);

/** A target that is known to be failing gets one try. A request that was under way before that keeps its own. */
function wasOnlyTry(
  { state, call }: PolicyContext,
  { failure, probe, target }: Attempt,
  breaker?: Breaker,
): boolean {
  if (!isTargetsFault(failure)) return false;
  if (breaker) return probe || call.startedAt >= breaker.at;
  return mayBeRequestsFault(failure) && state.health(target).streak >= call.route.breaker.failures;
}

function afterSuccess(context: PolicyContext, { target, startedAt }: Attempt): StateEvent[] {
  const at = context.now;
  const events: StateEvent[] = [{ kind: 'served', breakerKey: target.breakerKey, at }];
  // The request could be answered after all, so those who failed it are to blame.
  for (const { target: other, failure, leg } of context.attempts) {
    if (other !== target && leg === context.leg && mayBeRequestsFault(failure)) {
      events.push({ kind: 'faltered', breakerKey: other.breakerKey, at });
    }
  }
  const breaker = openBreaker(context, target);
  // A call from before the outage says nothing about its end.
  if (breaker && startedAt >= breaker.at)
    events.push({ ...breaker, open: false, at, until: at, epoch: breaker.epoch + 1 });
  return events;
}

function afterFailure(
  { state, now, call }: PolicyContext,
  { target, failure, probe }: Attempt,
): StateEvent[] {
  if (!isTargetsFault(failure) || mayBeRequestsFault(failure)) return [];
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
    // Where calls are waiting for it, its return must not go unseen for minutes.
    return probe ? [opened(call.route.waitOutMs ? firstCooldownMs : doubledMs)] : [];
  }
  const isLastStraw = state.health(target).streak + 1 >= failures;
  return [
    isLastStraw ? opened(firstCooldownMs) : { kind: 'faltered', breakerKey: target.breakerKey, at: now },
  ];
}

export function openBreaker({ state }: PolicyContext, target: Target): Breaker | undefined {
  const breaker = state.fact('breaker', target.breakerKey);
  return breaker?.open ? breaker : undefined;
}

export function isDueAProbe({ state, now }: PolicyContext, target: Target, breaker: Breaker): boolean {
  return now >= breaker.until && !state.health(target).probing && state.mayProbe(breaker);
}
