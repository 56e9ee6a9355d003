import { isOutForMaintenance } from '../../../policies/routing/skip-disabled.js';
import { cooldownId, isDegraded, type Target } from '../../core/index.js';
import { causeOf } from './last-errors.js';
import type { Moment } from './observer.js';
import type { TargetStatus } from './shape.js';
import { iso } from './text.js';

// A target is shown as failing only after several failures in a row, and only while they are recent.
const FAILING_FROM = 2;
export const EVIDENCE_LASTS_MS = 60_000;

type Standing = Pick<TargetStatus, 'state'> & Partial<Pick<TargetStatus, 'cause' | 'until' | 'degradation'>>;

export function statusOf(target: Target, answers: number, moment: Moment): TargetStatus {
  const { id, provider, priority, chaos } = target;
  const onCooldown = provider.keys.filter((key) => moment.state.cooldown(target, key, moment.now)).length;
  const keys = provider.keys.length;
  const {
    state,
    cause = null,
    until = null,
    degradation = null,
  } = standingOf(target, onCooldown === keys, moment);
  return {
    id,
    provider: provider.name,
    place: priority,
    state,
    cause,
    degradation,
    answers,
    until,
    keys_ready: keys - onCooldown,
    keys,
    ...(provider.usesCallersKey && { uses_callers_key: true }),
    drill: chaos ?? null,
  };
}

function standingOf(target: Target, hasNoKey: boolean, moment: Moment): Standing {
  const { state, observer, now } = moment;
  if (isOutForMaintenance(state, target, now)) return { state: target.isDisabled ? 'disabled' : 'paused' };

  const lastError = observer.lastErrors.ofTargets.peek(target.breakerKey);
  const breaker = state.fact('breaker', target.breakerKey);
  const isProbing = breaker?.open && state.health(target).probing;
  // Only a request can probe, so a target that nobody has needed since may well have recovered.
  if (breaker?.open && (isProbing || now < breaker.until + EVIDENCE_LASTS_MS)) {
    const cause = causeOf(breaker.reason, lastError);
    return { state: isProbing ? 'probing' : 'breaker_open', cause, until: iso(breaker.until) };
  }
  if (hasNoKey) return withNoKey(target, moment);

  const degraded = state.fact('degradation', target.breakerKey);
  if (isDegraded(degraded, now)) {
    const { symptom, usual, current } = degraded;
    const cause = symptom === 'failures' && lastError ? causeOf(lastError.reason, lastError) : null;
    return { state: 'degraded', cause, degradation: { symptom, usual, current } };
  }
  // Another replica may have found it healthy, and closed the breaker.
  const isCurrent = lastError && lastError.at >= Math.max(now - EVIDENCE_LASTS_MS, breaker?.at ?? 0);
  if (isCurrent && lastError.inARow >= FAILING_FROM)
    return { state: 'failing', cause: causeOf(lastError.reason, lastError) };
  return { state: breaker?.open ? 'untested' : 'ready' };
}

function withNoKey(target: Target, { state, observer, now }: Moment): Standing {
  const [soonest] = target.provider.keys
    .flatMap((key) => {
      const cooldown = state.cooldown(target, key, now);
      return cooldown ? { key, reason: cooldown.reason, until: cooldown.until } : [];
    })
    .sort((a, b) => a.until - b.until);
  if (!soonest) return { state: 'no_ready_key' };
  const lastError = observer.lastErrors.ofKeys.peek(cooldownId(target.provider, soonest.key));
  return { state: 'no_ready_key', cause: causeOf(soonest.reason, lastError), until: iso(soonest.until) };
}

export const isInMaintenance = ({ state }: TargetStatus): boolean =>
  state === 'paused' || state === 'disabled';

/** Whether a target has no known fault. One that is out for maintenance has none. */
export const isSound = (target: TargetStatus): boolean =>
  target.state === 'ready' || target.state === 'untested' || isInMaintenance(target);
