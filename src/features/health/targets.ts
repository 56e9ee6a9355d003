// How one target stands on one route.
import { SERVED_MS } from '../../../policies/evidence/rule.js';
import { LAPSE_MS } from '../../../policies/routing/brownout/judge.js';
import { isOutForMaintenance } from '../../../policies/routing/skip-disabled.js';
import {
  isDegraded,
  isOutage,
  type Key,
  type KeyCooldown,
  type Route,
  type Target,
} from '../../core/index.js';
import { iso } from '../status/text.js';
import { causeOf, NEVER, TargetActivity } from './activity.js';
import { recordOfKey } from './keys.js';
import { isoOrNull, type Moment, onlyFor } from './moment.js';
import type { TargetStatus } from './shape.js';

/** A target is shown as failing only after several failures in a row, and only while they are recent. */
const FAILING_FROM = 2;
export const EVIDENCE_LASTS_MS = 60_000;
/** A spell on a fallback that nothing prolongs is forgotten after this long without a request. */
export const IDLE_AFTER_MS = 15 * 60_000;

const UNSEEN = new TargetActivity(NEVER);

type Standing = Pick<TargetStatus, 'state'> &
  Partial<Pick<TargetStatus, 'only_for' | 'cause' | 'until' | 'failed_probe_at'>>;

/** A target, with what this process has seen of it on its route. */
interface Subject extends Moment {
  readonly target: Target;
  readonly seen: TargetActivity;
}

/** `via` and `is_serving` depend on the route's other targets, so routes.ts fills them in. */
export function statusOf(route: Route, target: Target, moment: Moment): TargetStatus {
  const { state, activity, now } = moment;
  const { id, provider, priority, chaos, breakerKey } = target;
  const seen = activity.ofRoute(route).find(id) ?? UNSEEN;
  const subject = { ...moment, target, seen };
  const cooldowns = provider.keys.flatMap((key) => {
    const cooldown = state.cooldown(target, key, now);
    return cooldown ? { key, cooldown } : [];
  });
  const resting: Record<string, number> = {};
  for (const { cooldown } of cooldowns) resting[cooldown.reason] = (resting[cooldown.reason] ?? 0) + 1;

  const isOut = isOutForMaintenance(state, target, now);
  const standing: Standing = isOut
    ? { state: target.isDisabled ? 'disabled' : 'paused' }
    : (byBreaker(subject) ?? byCooldowns(subject, cooldowns) ?? byDegradation(subject) ?? byRecord(subject));
  const breaker = state.fact('breaker', breakerKey);
  const degraded = state.fact('degradation', breakerKey);
  const refused = seen.cannotTake?.requests.total(now);
  return {
    ...{ id, provider: provider.name, place: priority, via: null },
    ...{ only_for: null, cause: null, until: null, failed_probe_at: null, ...standing },
    breaker: breaker?.open ? (now < breaker.until ? 'open' : 'due') : 'closed',
    degradation:
      !isOut && isDegraded(degraded, now)
        ? { symptom: degraded.symptom, usual: degraded.usual, current: degraded.current }
        : null,
    is_serving: false,
    answers: seen.answers.total(now),
    last_served_at: isoOrNull(seen.servedAt),
    passed_over: passedOverOf(subject, standing),
    cannot_take:
      seen.cannotTake && refused && !isOut ? { what: seen.cannotTake.what, requests: refused } : null,
    callers_kept_away: isOut || breaker?.open ? 0 : keptAway(subject, route),
    uses_callers_key: provider.usesCallersKey,
    keys: provider.keys.length,
    keys_ready: provider.keys.length - cooldowns.length,
    keys_resting: resting,
    drill: chaos ?? null,
  };
}

function byBreaker({ state, target, seen, now }: Subject): Standing | undefined {
  const breaker = state.fact('breaker', target.breakerKey);
  if (!breaker?.open) return undefined;
  const { probing } = state.health(target);
  // Only a request can probe, so a target that nobody has needed since may well have recovered.
  if (!probing && now >= breaker.until + EVIDENCE_LASTS_MS) return undefined;
  return {
    state: probing ? 'probing' : 'breaker_open',
    only_for: onlyFor(breaker),
    cause: causeOf(breaker.reason, seen.lastError),
    until: iso(breaker.until),
  };
}

function byCooldowns(
  { activity, target: { provider } }: Subject,
  cooldowns: { key: Key; cooldown: KeyCooldown }[],
): Standing | undefined {
  const [soonest] = cooldowns.toSorted((a, b) => a.cooldown.until - b.cooldown.until);
  if (!soonest || cooldowns.length < provider.keys.length) return undefined;
  return {
    state: 'no_ready_key',
    only_for: cooldowns.map(({ cooldown }) => onlyFor(cooldown, provider)).find(Boolean) ?? null,
    cause: causeOf(soonest.cooldown.reason, activity.ofKey(provider, soonest.key).lastError),
    until: iso(soonest.cooldown.until),
  };
}

function byDegradation({ state, target, seen: { lastError }, now }: Subject): Standing | undefined {
  const fact = state.fact('degradation', target.breakerKey);
  if (!isDegraded(fact, now)) return undefined;
  return {
    state: 'degraded',
    only_for: onlyFor(fact),
    cause: fact.symptom === 'failures' && lastError ? causeOf(lastError.reason, lastError) : null,
    until: iso(fact.until - LAPSE_MS),
  };
}

/** With no verdict in force, a target is as good as the last thing that it did. */
function byRecord(subject: Subject): Standing {
  const { state, target, seen, answerTimes, now } = subject;
  const { lastError } = seen;
  const heard = state.fact('last-heard', target.id);
  const answeredAt = Math.max(answerTimes.get(target.id) ?? NEVER, heard?.result === 'ok' ? heard.at : NEVER);

  const keys = target.provider.keys.map((key) => recordOfKey(target.provider, key, subject));
  const dead = keys.every(({ refusal }) => refusal) ? keys[0] : undefined;
  if (dead?.failedProbeAt !== undefined)
    return { state: 'failing', cause: dead.refusal, failed_probe_at: iso(dead.failedProbeAt) };
  if (heard && heard.result !== 'ok' && heard.at > Math.max(answeredAt, seen.resetAt))
    return { state: 'failing', cause: causeOf(heard.result, lastError), failed_probe_at: iso(heard.at) };
  // A key that was refused one model may still be good for the others.
  if (dead && dead.refusal?.reason !== 'forbidden') return { state: 'untested', cause: dead.refusal };

  const breaker = state.fact('breaker', target.breakerKey);
  // Another replica may have closed the breaker since, or an idle probe may have found it healthy.
  const clearedAt = Math.max(
    breaker?.open === false ? breaker.at - 1 : NEVER,
    heard?.result === 'ok' ? heard.at : NEVER,
  );
  const isDisproved = lastError && lastError.at <= clearedAt;
  if (lastError && lastError.inARow >= FAILING_FROM && !isDisproved && !isOneCallersTrouble(subject)) {
    const cause = causeOf(lastError.reason, lastError);
    if (now < lastError.at + EVIDENCE_LASTS_MS) return { state: 'failing', cause };
    if (lastError.at >= answeredAt) return { state: 'untested', cause };
  }
  if (breaker?.open && breaker.at >= answeredAt)
    return { state: 'untested', only_for: onlyFor(breaker), cause: causeOf(breaker.reason, lastError) };
  return { state: answeredAt > seen.resetAt ? 'ready' : 'untested' };
}

/** The latest failures were all one caller's, and came while the target was serving another. */
function isOneCallersTrouble({ state, target, seen: { lastError } }: Subject): boolean {
  const testimony = state.testimonies.of(target.breakerKey);
  if (!lastError || !isOutage(lastError.reason) || testimony?.soleCaller === undefined) return false;
  return lastError.at - testimony.otherServedAt(testimony.soleCaller) < SERVED_MS;
}

function keptAway({ state, target, now }: Subject, { breaker }: Route): number {
  const streaks = [...(state.testimonies.of(target.breakerKey)?.streaks.values() ?? [])];
  return streaks.filter(({ count, at }) => count >= breaker.failures && now < at + breaker.cooldownMs).length;
}

function passedOverOf({ seen, now }: Subject, { state }: Standing): TargetStatus['passed_over'] {
  if (!seen.passedOver) return null;
  const { since, at, reason, to } = seen.passedOver;
  const mayBeBack = state === 'ready' || state === 'untested';
  return mayBeBack && now >= at + IDLE_AFTER_MS ? null : { since: iso(since), at: iso(at), reason, to };
}
