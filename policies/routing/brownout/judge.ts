import {
  type Attempt,
  type Degradation,
  type Learner,
  type Performance,
  type PolicyContext,
  reaches,
  SYMPTOMS,
  type Symptom,
} from '../../../src/core/index.js';
import { reachOf, widened } from '../../evidence/rule.js';
import { isStale } from './observe.js';

/** The score that degrades a quiet target. A busy one has more chances of a bad run, so it needs more. */
const ALARM_SCORE = 8;
/** A hiccup delays many calls at once, and is over before anyone could be moved. */
const MIN_RUN_MS = 1000;
const MIN_RUN_WITHOUT_BASELINE_MS = 3000;
/** Bad calls show sooner than good ones end, so they are weighed against those under way. */
const MIN_SHARE_OF_RUNNING = 0.1;
const RENEW_MS = 5000;
/** A verdict lapses so long after its probe was due, if no traffic has come to test it. */
export const LAPSE_MS = 10 * 60_000;

/** Degrades a target once the evidence is enough, and clears it once that is worked off. */
export const judgeTargets: Learner = { running: judge, committed: judge, ended: judge };

function judge(context: PolicyContext, attempt: Attempt): Degradation | undefined {
  const { state, now, call } = context;
  const { target } = attempt;
  if (!target.slow) return undefined;
  const performance = state.performances.of(target);
  const fact = state.fact('degradation', target.breakerKey);
  if (!fact?.isDegraded && !performance.isSuspect) return undefined;
  const until = now + call.route.breaker.cooldownMs + LAPSE_MS;
  const epoch = (fact?.epoch ?? 0) + 1;
  if (!fact?.isDegraded) {
    const symptom = SYMPTOMS.find((symptom) => isProven(context, attempt, performance, symptom));
    const reach = symptom && reachOf(context, target, performance.evidence[symptom].soleCaller);
    if (!symptom || !reach) return undefined;
    const measures = measuresOf(performance, symptom);
    return {
      kind: 'degradation',
      id: target.breakerKey,
      isDegraded: true,
      symptom,
      ...measures,
      ...reach,
      at: now,
      until,
      epoch,
    };
  }
  const evidence = performance.evidence[fact.symptom];
  if (evidence.score === 0 || now >= fact.until)
    return { ...fact, isDegraded: false, at: now, until: now, epoch };
  if (isStale(context, attempt)) return undefined;
  if (!reaches(fact, call))
    return evidence.holds(attempt) ? { ...fact, ...widened(context, fact), until, epoch } : undefined;
  // A probe that goes wrong in any way puts off the next.
  const isBad = attempt.probe
    ? attempt.failure !== undefined ||
      SYMPTOMS.some((symptom) => performance.evidence[symptom].holds(attempt))
    : evidence.holds(attempt);
  // An attempt renews the verdict once at most, however long it stays stuck.
  const sinceRenewalMs = until - fact.until;
  const wasRenewed = attempt.probe
    ? fact.until - LAPSE_MS > attempt.startedAt
    : sinceRenewalMs < RENEW_MS || now - sinceRenewalMs > attempt.startedAt;
  if (!isBad || wasRenewed) return undefined;
  const current = fact.symptom === 'failures' ? fact.current : Math.round(evidence.current * 10) / 10;
  return { ...fact, current, until, epoch };
}

function isProven(
  { state, now }: PolicyContext,
  { target }: Attempt,
  performance: Performance,
  symptom: Symptom,
): boolean {
  const evidence = performance.evidence[symptom];
  if (evidence.score < ALARM_SCORE) return false;
  const isGuess = symptom === 'first_token' && evidence.usual === 0 && !target.slow?.firstTokenMs;
  return (
    evidence.score >= ALARM_SCORE + Math.log1p(state.health(target).successes(now)) &&
    now - evidence.since >= (isGuess ? MIN_RUN_WITHOUT_BASELINE_MS : MIN_RUN_MS) &&
    evidence.bad >= Math.max(1, MIN_SHARE_OF_RUNNING * performance.running) &&
    // An outright outage is the circuit breaker's.
    !(symptom === 'failures' && state.fact('breaker', target.breakerKey)?.open)
  );
}

function measuresOf({ evidence, usualFailureShare }: Performance, symptom: Symptom) {
  const { usual, current, bad, total } = evidence[symptom];
  if (symptom === 'failures') return { usual: usualFailureShare, current: bad / total };
  return { usual: Math.round(usual * 10) / 10, current: Math.round(current * 10) / 10 };
}
