import {
  type Attempt,
  type Baseline,
  callerOf,
  DEGRADED_SCORE,
  type Degradation,
  isDegraded,
  type Learner,
  type Observation,
  type PolicyContext,
  type StateEvent,
  type Symptom,
} from '../../../src/core/index.js';
import { isOutdated, isRetry, isUnreliable } from '../../evidence/rule.js';
import { baselineOf, limitOf, paceLimit, replyLimit, waitLimit } from './limits.js';

/** A share of slow calls that is only a long tail, and one that is a brown-out. */
const SLOW_SHARES = { healthy: 0.15, sick: 0.5 };
const FAILURE_SHARES = { least: 0.08, most: 0.2, rise: 0.3 };
/** So many good probes in a row end a degradation. A flaky target passes a few by luck. */
const PROBES: Record<Symptom, number> = { first_token: 3, tokens_per_second: 3, failures: 6 };
/** A caller who leaves sooner has changed their mind. */
const MIN_ABANDONED_MS = 1000;
const MIN_SLOW_MS = 2000;

/** Turns each attempt into evidence for or against its target. It counts once for each symptom. */
export const observeTargets: Learner = {
  started: ({ now }, attempt) => attempt.target.slow && { kind: 'attempt-began', attempt, at: now },

  running(context, attempt) {
    if (!attempt.target.slow || isStale(context, attempt)) return undefined;
    return attempt.committedAt === undefined ? overdue(context, attempt) : trickling(context, attempt);
  },

  committed: (context, attempt) =>
    attempt.target.slow && context.call.stream && !isStale(context, attempt)
      ? answered(context, attempt)
      : undefined,

  ended(context, attempt) {
    if (!attempt.target.slow) return undefined;
    const { now, call, state } = context;
    const { target, result, failure } = attempt;
    const isFailure = isUnreliable(failure);
    if (isStale(context, attempt) || (result === 'ok' && isPlainlyFine(context, attempt)))
      return { kind: 'attempt-ended', attempt, at: now, isFailure: false, isExplained: false };
    const events: (StateEvent | undefined)[] = [];
    let isExplained = false;
    if (result === 'ok') {
      const timing = call.stream
        ? (trickling(context, attempt) ?? keptPace(context, attempt))
        : answered(context, attempt);
      isExplained = !call.stream && timing?.current === undefined && isHeld(context, attempt, 'first_token');
      events.push(timing, observed(context, attempt, 'failures', false));
    } else if (isFailure && !state.fact('breaker', target.breakerKey)?.open) {
      events.push(observed(context, attempt, 'failures', true));
    } else if (result === 'cancelled' && attempt.committedAt === undefined) {
      events.push(abandoned(context, attempt));
    }
    events.push({ kind: 'attempt-ended', attempt, at: now, isFailure, isExplained });
    return events.filter((event) => event !== undefined);
  },
};

/**
 * The attempt began before the target's last verdict, or has been overtaken by a good answer since. It must not keep a
 * target that has recovered degraded.
 */
export function isStale(context: PolicyContext, attempt: Attempt): boolean {
  const { breakerKey } = attempt.target;
  const fact = context.state.fact('degradation', breakerKey);
  if (!fact) return false;
  return attempt.startedAt < fact.at || (fact.isDegraded && isOutdated(context, attempt, breakerKey));
}

const isPlainlyFine = ({ state, now }: PolicyContext, { target, startedAt }: Attempt) =>
  now - startedAt < Math.min(MIN_SLOW_MS, target.slow?.firstTokenMs ?? MIN_SLOW_MS) &&
  !state.performances.of(target).isSuspect;

const isHeld = ({ state }: PolicyContext, attempt: Attempt, symptom: Symptom) =>
  state.performances.of(attempt.target).evidence[symptom].holds(attempt);

/** A call is evidence as soon as it has waited too long. */
function overdue(context: PolicyContext, attempt: Attempt): Observation | undefined {
  const baseline = baselineOf(context, attempt);
  const limit = waitLimit(context, attempt.target, baseline) ?? probeLimit(context, attempt);
  const isLate = limit !== undefined && context.now - attempt.startedAt > limit;
  return isLate ? late(context, attempt, baseline) : undefined;
}

function answered(context: PolicyContext, attempt: Attempt): Observation | undefined {
  const { target, startedAt, usage } = attempt;
  const baseline = baselineOf(context, attempt);
  const own = context.call.stream
    ? waitLimit(context, target, baseline)
    : replyLimit(target, baseline, usage?.completion ?? 0);
  const limit = own ?? probeLimit(context, attempt) ?? Number.POSITIVE_INFINITY;
  if (context.now - startedAt <= limit) return observed(context, attempt, 'first_token', false);
  return late(context, attempt, baseline);
}

/** A replica that has no baseline of its own can still judge a stream by the one in the verdict. */
function probeLimit({ state, call }: PolicyContext, { probe, target }: Attempt): number | undefined {
  const fact = probe && call.stream ? state.fact('degradation', target.breakerKey) : undefined;
  return fact?.isDegraded && fact.symptom === 'first_token' && fact.usual > 0
    ? (fact.usual + fact.current) / 2
    : undefined;
}

/** The caller left, or a hedge won. With no baseline, that counts only if the target answered nobody meanwhile. */
function abandoned(context: PolicyContext, attempt: Attempt): Observation | undefined {
  const { now, serving, state } = context;
  const { startedAt, target } = attempt;
  const hasLostRace = serving?.leg === attempt.leg && serving.startedAt > startedAt;
  if (attempt.rescue === 'hedge' || (!hasLostRace && now - startedAt < MIN_ABANDONED_MS)) return undefined;
  const baseline = baselineOf(context, attempt);
  const isUnusual = baseline
    ? now - startedAt > Math.max(2 * baseline.median.waitMs, baseline.high.waitMs)
    : state.performances.of(target).answeredAt < startedAt;
  return isUnusual ? late(context, attempt, baseline) : undefined;
}

/** An attempt that has been counted only updates how long the wait is. */
function late(
  context: PolicyContext,
  attempt: Attempt,
  baseline: Baseline | undefined,
): Observation | undefined {
  if (attempt.wasHeldUp) return undefined;
  // A reply that extends an answer commits only after its repeat, which is no wait for a first token.
  if (attempt.join) return undefined;
  const observation = observed(context, attempt, 'first_token', true);
  const measures = { usual: baseline?.median.waitMs ?? 0, current: context.now - attempt.startedAt };
  if (!isHeld(context, attempt, 'first_token')) return { ...observation, ...measures };
  const isLongest =
    measures.current > context.state.performances.of(attempt.target).evidence.first_token.current;
  return isLongest || attempt.committedAt !== undefined
    ? { ...observation, ...measures, weight: 0 }
    : undefined;
}

function trickling(context: PolicyContext, attempt: Attempt): Observation | undefined {
  const { msPerToken = 0, heardAt, wasHeldUp, target } = attempt;
  const pauseMs = context.now - heardAt;
  if (
    wasHeldUp ||
    (msPerToken === 0 && pauseMs < MIN_ABANDONED_MS) ||
    isHeld(context, attempt, 'tokens_per_second')
  )
    return undefined;
  const baseline = baselineOf(context, attempt);
  const hasStalled = baseline !== undefined && pauseMs > limitOf(baseline, 'longestPauseMs');
  if (!hasStalled && msPerToken <= (paceLimit(target, baseline) ?? Number.POSITIVE_INFINITY))
    return undefined;
  const usualMs = baseline?.median.msPerToken;
  const measures = { usual: usualMs ? 1000 / usualMs : 0, current: hasStalled ? 0 : 1000 / msPerToken };
  return { ...observed(context, attempt, 'tokens_per_second', true), ...measures };
}

const keptPace = (context: PolicyContext, attempt: Attempt) =>
  isHeld(context, attempt, 'tokens_per_second')
    ? undefined
    : observed(context, attempt, 'tokens_per_second', false);

function observed(context: PolicyContext, attempt: Attempt, symptom: Symptom, isBad: boolean): Observation {
  const { now, call, state } = context;
  const fact = state.fact('degradation', attempt.target.breakerKey);
  // A retry is no new evidence, whichever way it goes. A probe has to count, or nothing could end a degradation.
  const weight =
    isRetry(context, attempt) && !attempt.probe
      ? 0
      : weightOf(context, attempt, symptom, isBad, isDegraded(fact, now) ? fact : undefined);
  return { kind: 'observed', attempt, symptom, weight, caller: callerOf(call), at: now };
}

/** The logarithm of how much likelier this outcome is of a sick target than of a healthy one. */
function weightOf(
  { state }: PolicyContext,
  attempt: Attempt,
  symptom: Symptom,
  isBad: boolean,
  fact: Degradation | undefined,
): number {
  if (attempt.probe && fact?.symptom === symptom && !isBad) return -DEGRADED_SCORE / PROBES[symptom];
  let { healthy, sick } = SLOW_SHARES;
  if (symptom === 'failures') {
    const { least, most, rise } = FAILURE_SHARES;
    healthy = Math.min(Math.max(least, 1.5 * state.performances.of(attempt.target).usualFailureShare), most);
    sick = healthy + rise;
  }
  return Math.log(isBad ? sick / healthy : (1 - sick) / (1 - healthy));
}
