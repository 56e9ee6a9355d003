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
import { isDueAProbe, openBreaker } from './circuit-breaker.js';
import { standsAsAnswer } from './give-up.js';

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
    const endsAt = Math.min(call.startedAt + (call.route.waitOutMs ?? 0), call.deadline);
    if (now >= endsAt || call.parent || answer?.finish || standsAsAnswer(context)) return undefined;
    if (attempts.some(({ target, result }) => target.priority === 0 && isMistake(result))) return undefined;
    const hopeful = context.targets
      .map(evaluate)
      .filter(
        ({ holds }) =>
          holds.length > 0 && holds.every(({ reason }) => isPassing(reason) || reason === 'degraded'),
      );
    if (hopeful.length === 0) return undefined;
    const back = context.isWaitingOut && hopeful.find((candidate) => lacksOnlyTries(candidate, now));
    if (back) return { kind: 'try', target: back.target, key: back.key };
    return { kind: 'wait', until: Math.min(now + POLL_MS * (0.5 + random / 2), endsAt), isWaitingOut: true };
  },
};

const lacksOnlyTries = ({ holds }: Candidate, now: number) =>
  holds.every(
    (hold) =>
      hold.kind === 'out' || hold.kind === 'demoted' || (hold.kind === 'cooldown' && hold.until <= now),
  );

/** Waiting calls share an open breaker's probe, and follow it by degrees. */
function reasonToWait(context: PolicyContext, target: Target): SkipReason | undefined {
  const { state, now, call } = context;
  const open = openBreaker(context, target);
  if (open) return isDueAProbe(context, target, open) ? undefined : open.reason;
  const last = attemptsOn(context, target).at(-1);
  const failedAt = last?.endedAt ?? 0;
  const closed = state.fact('breaker', target.breakerKey);
  if (closed && closed.at >= failedAt) {
    const released = FIRST_RELEASED * 2 ** ((now - closed.at) / DOUBLING_MS);
    return state.health(target).retries(now) < released ? undefined : closed.reason;
  }
  // Some failures open no breaker. The longer they have lasted, the less often they are tried.
  const pauseMs = Math.max(
    MIN_PAUSE_MS,
    Math.min((failedAt - call.startedAt) / 2, call.route.breaker.cooldownMs),
  );
  return now < failedAt + Math.max(pauseMs, last?.failure?.retryAfterMs ?? 0)
    ? last?.failure?.reason
    : undefined;
}
