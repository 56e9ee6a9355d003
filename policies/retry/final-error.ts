import {
  type Candidate,
  type ErrorResponse,
  type Failure,
  isMisfit,
  isMistake,
  type PolicyContext,
  type SkipReason,
  type Target,
  type Unavailable,
} from '../../src/core/index.js';
import { callersRefusal } from './callers-refusal.js';
import { failureOn, isRefusal, lackOf, summary } from './summary.js';
import { largestTooSmall, overflowIn, tooLong } from './too-long.js';

const STATUSES: Partial<Record<SkipReason, number>> = {
  rate_limit: 429,
  upstream_rate_limit: 429,
  limit: 429,
  overloaded: 503,
  disabled: 503,
  timeout: 504,
};

/** For a limit that names no wait. */
const DEFAULT_RETRY_MS = 1000;

/** Why nothing could serve, for the caller, and which stand-ins were of no use, for the operator. */
export function finalError(context: PolicyContext, candidates: readonly Candidate[]): ErrorResponse {
  const error = errorFor(context, candidates);
  const unable = candidates.flatMap((candidate) => {
    const reason = failureOn(context, candidate.target)?.reason;
    const lacks = isMisfit(reason) ? `these requests (${reason})` : lackOf(candidate);
    return lacks ? { target: candidate.target.id, lacks } : [];
  });
  // A request that no target could take is its caller's own mistake.
  const wouldHaveServed = ({ target, holds }: Candidate) =>
    holds.some(({ reason }) => !isMistake(reason)) && !unable.some((each) => each.target === target.id);
  return unable.length > 0 && candidates.some(wouldHaveServed) ? { ...error, unable } : error;
}

/**
 * What the caller can mend comes first: its mistake, or a history that is too long for a
 * target that is ready. Then a provider's fault comes before any other refusal, since the request may be sound.
 */
function errorFor(context: PolicyContext, candidates: readonly Candidate[]): ErrorResponse {
  const outcomes = context.targets.map((target) => ({ target, failure: failureOn(context, target) }));
  const mistake = outcomes.find(({ target, failure }) => target.priority === 0 && isMistake(failure?.reason));
  if (mistake?.failure) return providersOwn(context, mistake.target, mistake.failure);

  const message = summary(context, candidates);
  const small = largestTooSmall(context, candidates);
  if (small?.refusal) return providersOwn(context, small.target, small.refusal);
  if (small) return tooLong(small.overflow, message);

  const callers = callersRefusal(context, candidates);
  if (callers) return callers;

  const last = context.attempts.findLast(
    ({ failure, target }) => failure && !isRefusal(failure) && !isRefusal(failureOn(context, target)),
  );
  if (last?.failure) {
    const { target, failure } = last;
    // A name that the caller chose, and the provider does not know, is the caller's mistake.
    if (failure.reason === 'model_not_found' && target.label !== target.model) {
      return { status: 404, code: failure.reason, message, param: 'model' };
    }
    return unavailable(context, candidates, failure.reason, message, failure.retryAfterMs);
  }

  const capable = candidates.filter((candidate) => !isHeld(candidate, 'unsupported'));
  const able = capable.find((candidate) => !isHeld(candidate, 'disabled')) ?? capable[0];
  if (!able) return unsupported(candidates, message);
  const own = failureOn(context, able.target);
  if (!own) return unavailable(context, candidates, able.holds[0]?.reason ?? 'timeout', message);
  const refusal = providersOwn(context, able.target, own);
  // Clients recover from these by the provider's wording, so nothing is added to it.
  const isAllThereIsToSay =
    isMistake(own.reason) ||
    refusal.overflow ||
    outcomes.every(({ failure }) => failure?.reason === own.reason);
  return isAllThereIsToSay ? refusal : { ...refusal, message, body: undefined };
}

const isHeld = ({ holds }: Candidate, why: SkipReason) => holds.some(({ reason }) => reason === why);

function unavailable(
  { now }: PolicyContext,
  candidates: readonly Candidate[],
  reason: SkipReason,
  message: string,
  toldToWaitMs?: number,
): ErrorResponse {
  const status = STATUSES[reason] ?? 502;
  const code = reason === 'limit' ? 'provider_limit' : reason;
  const holds = candidates.flatMap(({ holds }) => holds);
  if (status === 429) {
    const waits = holds.flatMap((hold) => waitOf(hold, now));
    const retryAfterMs = waits.length > 0 ? Math.min(...waits) : (toldToWaitMs ?? DEFAULT_RETRY_MS);
    return { status, code, message, retryAfterMs, final: false };
  }
  // An SDK may sit out a wait that was named, and too long for `patience`.
  const hasTriesLeft = (hold: Unavailable) =>
    hold.kind === 'out' ? hold.overBudget : hold.kind === 'pause' && toldToWaitMs !== undefined;
  return { status, code, message, retryAfterMs: toldToWaitMs, final: !holds.some(hasTriesLeft) };
}

function waitOf(hold: Unavailable, now: number): number[] {
  if (hold.kind === 'queue') return [DEFAULT_RETRY_MS];
  return hold.kind === 'cooldown' && hold.reason === 'rate_limit' ? [hold.until - now] : [];
}

function providersOwn(context: PolicyContext, target: Target, failure: Failure): ErrorResponse {
  const { reason, message, status = 400, body, parameter } = failure;
  // A 401 or a 403 would blame the caller's key.
  const shown = status > 401 && status < 500 && (status !== 403 || isMistake(reason)) ? status : 400;
  const error = { status: shown, code: reason, message, param: parameter, body, final: true };
  if (reason !== 'context_overflow') return error;
  return { ...error, ...tooLong(overflowIn(context, target, failure), message) };
}

function unsupported(candidates: readonly Candidate[], message: string): ErrorResponse {
  const [widest] = candidates
    .flatMap(({ holds }) => holds.flatMap((hold) => (hold.kind === 'out' && hold.overflow) || []))
    .sort((a, b) => b.window - a.window);
  return widest ? tooLong(widest, message) : { status: 400, code: 'unsupported_request', message };
}
