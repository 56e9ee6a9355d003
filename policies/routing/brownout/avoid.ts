import {
  type Degradation,
  isDegraded,
  type Learner,
  type PolicyContext,
  reaches,
  type Selector,
  type Target,
  type Unavailable,
  workloadOf,
} from '../../../src/core/index.js';
import { mayProbe, openBreaker } from '../../evidence/probes.js';
import { LAPSE_MS } from './judge.js';

const DEMOTED: Unavailable = { kind: 'demoted', reason: 'degraded' };
const MIN_RAMP_MS = 10_000;
/** So many calls at once knock nothing over, so light traffic returns at once. */
const LIGHT_LOAD = 4;
/** A stand-in must usually take at most this share of the time that the degraded target takes now. */
const BETTER = 0.75;

/** Sends new calls past a degraded target, probes it, and returns its traffic by degrees. */
export const avoidDegraded: Selector & Learner = {
  hold(context, target) {
    const { now, targets } = context;
    const fact = verdictFor(context, target);
    if (!fact || isDown(context, target)) return undefined;
    if (isDegraded(fact, now) ? isDueAProbe(context, target, fact) : hasReturned(context, target, fact))
      return undefined;
    const later = targets.slice(targets.indexOf(target) + 1);
    return later.some((other) => isDoingBetter(context, other, fact)) ? DEMOTED : undefined;
  },

  started(context, { target }) {
    const fact = verdictFor(context, target);
    if (!isDegraded(fact, context.now) || isDown(context, target) || !isDueAProbe(context, target, fact))
      return undefined;
    return { kind: 'probe-began', breakerKey: target.breakerKey, at: context.now };
  },
};

/** Whether a target may be expected to do better than these measures of another. An untried one may. */
export function isDoingBetter(
  context: PolicyContext,
  target: Target,
  than?: Pick<Degradation, 'symptom' | 'current'>,
): boolean {
  const { state, now, call, body } = context;
  if (isDegraded(verdictFor(context, target), now)) return false;
  const usual = than && state.performances.baseline(target, workloadOf(call, body), now)?.median;
  if (!usual || than.symptom === 'failures') return true;
  return than.symptom === 'first_token'
    ? usual.waitMs < BETTER * than.current
    : usual.msPerToken * than.current < BETTER * 1000;
}

/** The latest verdict on the target's performance, if it reaches this request. */
function verdictFor({ state, call }: PolicyContext, target: Target): Degradation | undefined {
  const fact = target.slow && state.fact('degradation', target.breakerKey);
  return fact && reaches(fact, call) ? fact : undefined;
}

/** An open breaker has its own probes. */
const isDown = (context: PolicyContext, target: Target) => openBreaker(context, target) !== undefined;

const isDueAProbe = (context: PolicyContext, target: Target, fact: Degradation) =>
  context.now >= fact.until - LAPSE_MS && mayProbe(context, target, fact);

function hasReturned(
  { state, now, call, requestRandom }: PolicyContext,
  target: Target,
  { until }: Degradation,
): boolean {
  const share = (now - until) / Math.max(MIN_RAMP_MS, call.route.breaker.cooldownMs);
  return requestRandom < share || state.performances.of(target).running < LIGHT_LOAD;
}
