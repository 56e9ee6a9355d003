import {
  attemptsOn,
  type Candidate,
  isMistake,
  isOutage,
  type PolicyContext,
  type Recovery,
  type Selector,
  type SkipReason,
  type Target,
} from '../../src/core/index.js';
import { openBreaker } from '../evidence/probes.js';
import { isDueAProbe, TRIAL_MS } from './circuit-breaker.js';
import { standsAsAnswer } from './give-up.js';
import { largestTooSmall } from './too-long.js';

const POLL_MS = 1000;
const MIN_PAUSE_MS = 1000;
/** A target that has returned takes so many of the waiting calls, and twice as many after each interval. */
const FIRST_RELEASED = 5;
const DOUBLING_MS = 2000;

const isPassing = (reason: SkipReason) =>
  (isOutage(reason) && reason !== 'tls') ||
  reason === 'rate_limit' ||
  reason === 'upstream_rate_limit' ||
  reason === 'limit';

/** Holds a call that every target has failed for a passing reason, until one returns. */
export const waitOut: Selector & Recovery = {
  hold(context, target) {
    const reason = context.isWaitingOut && reasonToWait(context, target);
    return reason ? { kind: 'last-resort', reason, until: Number.POSITIVE_INFINITY } : undefined;
  },

  onNoTarget(context, evaluate) {
    const { call, now, attempts, answer, random } = context;
    const endsAt = waitsForNetwork(context)
      ? call.deadline
      : Math.min(call.startedAt + (call.route.waitOutMs ?? 0), call.deadline);
    if (now >= endsAt || call.parent || answer?.finish || standsAsAnswer(context)) return undefined;
    if (attempts.some(({ target, result }) => target.priority === 0 && isMistake(result))) return undefined;
    const candidates = context.targets.map(evaluate);
    const hopeful = candidates.filter(
      (candidate) =>
        candidate.holds.length > 0 &&
        candidate.holds.every(({ reason }) => isPassing(reason) || reason === 'degraded') &&
        !isSpentBeyond(candidate, endsAt),
    );
    if (hopeful.length === 0) return undefined;
    const back = context.isWaitingOut && hopeful.find((candidate) => lacksOnlyTries(candidate, now));
    if (back) return { kind: 'try', target: back.target, key: back.key };
    // The caller can shorten its history and go on now.
    if (largestTooSmall(context, candidates)) return undefined;
    return { kind: 'wait', until: Math.min(now + POLL_MS * (0.5 + random / 2), endsAt), isWaitingOut: true };
  },
};

/** With no proxy, this caller would wait for as long as it is offline. An error from the proxy would end its task. */
function waitsForNetwork(context: PolicyContext): boolean {
  const { call, targets } = context;
  const { endpoint, headers } = call;
  if (call.route.waitOutMs || endpoint.kind !== 'conversation' || !endpoint.waitsForNetwork?.(headers))
    return false;
  return attemptsOn(context, targets[0] as Target).at(-1)?.failure?.isUnreachable === true;
}

/** A caller's own credential has no other key to stand in for it, so its reset is sure to come too late. */
const isSpentBeyond = ({ key, holds }: Candidate, time: number) =>
  key.caller !== undefined && holds.some((hold) => hold.kind === 'cooldown' && hold.until > time);

const lacksOnlyTries = ({ holds }: Candidate, now: number) =>
  holds.every(
    (hold) =>
      hold.kind === 'out' || hold.kind === 'demoted' || (hold.kind === 'cooldown' && hold.until <= now),
  );

/** Waiting calls share an open breaker's probe, and follow it by degrees. */
function reasonToWait(context: PolicyContext, target: Target): SkipReason | undefined {
  const { state, now, call } = context;
  const open = openBreaker(context, target);
  const last = attemptsOn(context, target).at(-1);
  const failure = last?.failure;
  const failedAt = last?.endedAt ?? 0;
  if (now < failedAt + (failure?.retryAfterMs ?? 0)) return failure?.reason;
  if (open) return isDueAProbe(context, target, open) ? undefined : open.reason;
  const health = state.health(target);
  const closed = state.fact('breaker', target.breakerKey);
  if (closed && !closed.open && closed.at >= failedAt) {
    const released = FIRST_RELEASED * 2 ** ((now - closed.at) / DOUBLING_MS);
    return health.retries(now) < released ? undefined : closed.reason;
  }
  // Some failures open no breaker. The waiting requests share a trial of those too, and all follow one that succeeds.
  const hasServedSince = (state.testimonies.of(target.breakerKey)?.provenAt ?? 0) > failedAt;
  const lastTrialAt = hasServedSince ? failedAt : Math.max(failedAt, health.retriedAt);
  if (now >= lastTrialAt + TRIAL_MS && !failure?.isModelsOwn) return undefined;
  // Each also has tries of its own, which grow rarer the longer it has waited.
  const pauseMs = Math.max(
    MIN_PAUSE_MS,
    Math.min((failedAt - call.startedAt) / 2, call.route.breaker.cooldownMs),
  );
  return now < failedAt + pauseMs ? failure?.reason : undefined;
}
