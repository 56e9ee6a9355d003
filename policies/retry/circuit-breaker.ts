import {
  type Attempt,
  attemptsOn,
  type Breaker,
  callerOf,
  type Learner,
  type PolicyContext,
  type Reach,
  type Reason,
  reaches,
  type Selector,
  type StateEvent,
  type Streak,
  type Target,
  type Unavailable,
} from '../../src/core/index.js';
import { mayProbe, openBreaker } from '../evidence/probes.js';
import { isBadAnswer, isOutdated, isTargetsFault, ownStreak, verdictOn, widened } from '../evidence/rule.js';

const MAX_COOLDOWN_MS = 5 * 60_000;
/** While requests wait for a target to return, one of them tries it this often. */
export const TRIAL_MS = 3000;

/** Keeps traffic off a target that is down, and brings it back with one probe. */
export const circuitBreaker: Selector & Learner = {
  hold(context, target) {
    const breaker = openBreaker(context, target);
    if (!breaker) return holdForCaller(context, target);
    // A target that is known to be down gets one try. A request that was under way before that keeps its own.
    const last = attemptsOn(context, target).at(-1);
    if (last?.failure && hasFailed(last) && (last.probe || context.call.startedAt >= breaker.at))
      return { kind: 'out', reason: last.failure.reason };
    return isDueAProbe(context, target, breaker) ? undefined : lastResort(breaker.reason);
  },

  started(context, { target }) {
    const { call, now: at } = context;
    const breaker = openBreaker(context, target);
    if (breaker) {
      return isDueAProbe(context, target, breaker)
        ? { kind: 'probe-began', breakerKey: target.breakerKey, at }
        : undefined;
    }
    const streak = ownStreak(context, target.breakerKey);
    if (!streak || streak.count < call.route.breaker.failures || isKeptAway(context, streak))
      return undefined;
    return { kind: 'trial-began', subject: target.breakerKey, caller: callerOf(call), at };
  },

  ended: (context, attempt) => (attempt.result === 'ok' ? afterSuccess : afterFailure)(context, attempt),
};

export function isDueAProbe(context: PolicyContext, target: Target, breaker: Breaker): boolean {
  const { state, now, isWaitingOut } = context;
  const isDueATrial = isWaitingOut && now >= Math.max(breaker.at, state.health(target).probedAt) + TRIAL_MS;
  return (now >= breaker.until || isDueATrial) && mayProbe(context, target, breaker);
}

const lastResort = (reason: Reason): Unavailable => ({ kind: 'last-resort', reason, until: 0 });

const hasFailed = ({ failure }: Attempt) => isTargetsFault(failure) || isBadAnswer(failure);

const isKeptAway = ({ now, call: { route } }: PolicyContext, { count, at }: Streak) =>
  count >= route.breaker.failures && now < at + route.breaker.cooldownMs;

/** With no breaker open, a caller's own streak first ends its retries on the target, and then keeps it away. */
function holdForCaller(context: PolicyContext, target: Target): Unavailable | undefined {
  const streak = ownStreak(context, target.breakerKey);
  if (!streak || streak.attempts < context.call.route.breaker.failures || context.isWaitingOut)
    return undefined;
  const last = attemptsOn(context, target).at(-1);
  if (!last) return isKeptAway(context, streak) ? lastResort(streak.reason) : undefined;
  if (!last.failure || !hasFailed(last)) return undefined;
  const { reason } = last.failure;
  return isBadAnswer(last.failure) ? { kind: 'out', reason } : lastResort(reason);
}

function afterSuccess({ state, now: at }: PolicyContext, { target, startedAt }: Attempt): StateEvent[] {
  const events: StateEvent[] = [{ kind: 'served', breakerKey: target.breakerKey, at }];
  const breaker = state.fact('breaker', target.breakerKey);
  // An attempt from before the outage says nothing about its end.
  if (breaker?.open && startedAt >= breaker.at)
    events.push({ ...breaker, open: false, at, until: at, epoch: breaker.epoch + 1 });
  return events;
}

function afterFailure(context: PolicyContext, attempt: Attempt): Breaker | undefined {
  const { state, now, call } = context;
  const { target, failure, probe, startedAt } = attempt;
  const { breakerKey } = target;
  if (!failure || !isTargetsFault(failure) || isOutdated(context, attempt, breakerKey)) return undefined;
  const { failures, cooldownMs: firstCooldownMs } = call.route.breaker;
  const breaker = state.fact('breaker', breakerKey);
  const opened = (cooldownMs: number, { onlyCaller, onlyRequest }: Reach): Breaker => ({
    kind: 'breaker',
    id: breakerKey,
    open: true,
    reason: failure.reason,
    cooldownMs,
    at: now,
    until: now + cooldownMs,
    epoch: (breaker?.epoch ?? 0) + 1,
    onlyCaller,
    onlyRequest,
  });
  if (!breaker?.open) {
    const reach = verdictOn(context, target, breakerKey, failures);
    return reach && opened(firstCooldownMs, reach);
  }
  if (!reaches(breaker, call)) return opened(firstCooldownMs, widened(context, breaker));
  // A waiting request's trial comes before the cooldown has ended, and does not lengthen it.
  if (!probe || startedAt < breaker.until) return undefined;
  return opened(Math.max(firstCooldownMs, Math.min(2 * breaker.cooldownMs, MAX_COOLDOWN_MS)), breaker);
}
