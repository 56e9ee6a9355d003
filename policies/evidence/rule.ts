/**
 * Blame needs a witness. Cooldowns, breakers and degradations all follow this rule:
 *
 * 1. A failure counts once for each request, however often the proxy or the caller tries it again. One that no request
 *    could have caused counts every time.
 * 2. A verdict reaches no further than its evidence. One request's failures hold back that request, one caller's hold
 *    back that caller, and it takes two callers' to hold back everyone.
 * 3. While another caller is being served, one caller's failures make no verdict at all. That caller alone is kept
 *    away, by its own streak.
 */
import {
  type Attempt,
  callerId,
  callerOf,
  cooldownId,
  type Failure,
  isFlaw,
  isOutage,
  type PolicyContext,
  type Reach,
  requestId,
  type Streak,
  type Target,
} from '../../src/core/index.js';

/** A caller that was answered this recently is being served. */
export const SERVED_MS = 30_000;

/** An outage, and not a fault in the model's answer or a dead pooled socket. */
export const isTargetsFault = (failure: Failure | undefined): boolean =>
  isOutage(failure?.reason) && !failure?.staleSocket && !isBadAnswer(failure);

/** The target is up, and made nothing of this prompt. That never opens a breaker. */
export const isBadAnswer = (failure: Failure | undefined): boolean =>
  isFlaw(failure?.reason) ||
  (isOutage(failure?.reason) && (failure?.isModelsOwn === true || failure?.status === 403));

/** A failure that degrades its target, if it comes often enough. */
export const isUnreliable = (failure: Failure | undefined): boolean =>
  isTargetsFault(failure) || isFlaw(failure?.reason);

/** A refusal that may be of the key, or only of something in the request, such as a feature or a word. */
export const mayBeKeysFault = (failure: Failure | undefined): boolean =>
  failure?.reason === 'forbidden' && !failure.isOfAccount && !failure.injected;

export const keySubject = ({ target, key }: Pick<Attempt, 'target' | 'key'>): string =>
  cooldownId(target.provider, key, target.model);

/** Whether the target has failed this request before, in this call or in one that it repeats. */
export function isRetry({ attempts, repeatOf }: PolicyContext, attempt: Attempt): boolean {
  const { target, key, failure } = attempt;
  const isAlike = (other: Attempt) =>
    mayBeKeysFault(failure)
      ? mayBeKeysFault(other.failure) && other.key === key
      : isUnreliable(other.failure);
  return (
    repeatOf?.failures.has(target.breakerKey) ||
    attempts.some((other) => other !== attempt && other.target === target && isAlike(other))
  );
}

/** Whether a failed attempt is a further witness. No request can overload a provider, or make it unreachable. */
export function counts(context: PolicyContext, attempt: Attempt): boolean {
  const { reason, isUnreachable } = attempt.failure ?? {};
  return isUnreachable || reason === 'overloaded' || reason === 'tls' || !isRetry(context, attempt);
}

/** Whom a verdict on this subject would hold back, once `needed` failures count. Undefined if there is no verdict. */
export function verdictOn(
  context: PolicyContext,
  target: Target,
  subject: string,
  needed: number,
): Reach | undefined {
  const { state, call, repeatOf, isWaitingOut } = context;
  const { streak, soleCaller } = state.testimonies.of(subject) ?? {};
  if (!streak) return undefined;
  if (streak.count >= needed) return reachOf(context, target, soleCaller);
  // A request that keeps coming back may be all the traffic that there is, and its outage must still be told.
  if (!(repeatOf || isWaitingOut) || streak.attempts < needed) return undefined;
  const reach = reachOf(context, target, soleCaller);
  return reach?.onlyCaller && streak.count <= 1 ? { ...reach, onlyRequest: requestId(call) } : reach;
}

/** Whom evidence that is enough holds back, given the one caller that it came from, if it came from one. */
export function reachOf(
  { state, call, now }: PolicyContext,
  target: Target,
  soleCaller: string | undefined,
): Reach | undefined {
  if (soleCaller === undefined) return {};
  // This call is a bystander, so the verdict is left to that caller's next failure.
  if (soleCaller !== callerOf(call)) return undefined;
  const otherServedAt = state.testimonies.of(target.breakerKey)?.otherServedAt(soleCaller);
  return otherServedAt !== undefined && now - otherServedAt < SERVED_MS
    ? undefined
    : { onlyCaller: callerId(call) };
}

/** The reach of a verdict once this call, which it did not hold back, has failed alike. */
export function widened({ call }: PolicyContext, { onlyCaller }: Reach): Reach {
  return { onlyCaller: onlyCaller === callerId(call) ? onlyCaller : undefined, onlyRequest: undefined };
}

/** The caller's own failures in a row, which can keep it away with no verdict. */
export const ownStreak = ({ state, call }: PolicyContext, subject: string): Streak | undefined =>
  state.testimonies.of(subject)?.streakOf(callerOf(call));

/** A newer attempt has been answered, so this one tells only of the past. */
export function isOutdated({ state }: PolicyContext, { startedAt }: Attempt, subject: string): boolean {
  return startedAt < (state.testimonies.of(subject)?.provenAt ?? 0);
}
