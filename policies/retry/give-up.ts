import {
  type Attempt,
  type Candidate,
  type ErrorResponse,
  type Failure,
  isMisfit,
  isMistake,
  type Policy,
  type PolicyContext,
  type SkipReason,
  type Unavailable,
} from '../../src/core/index.js';

const STATUSES: Partial<Record<SkipReason, number>> = {
  rate_limit: 429,
  upstream_rate_limit: 429,
  limit: 429,
  overloaded: 503,
  timeout: 504,
};

/** For a limit that names no wait. */
const DEFAULT_RETRY_MS = 1000;

type Failed = Attempt & { failure: Failure };

/** Says why nothing could serve. */
export const giveUp: Policy = {
  choose(context, evaluate) {
    // A rescue that finds no target must not cost the caller the answer it had.
    if (context.answer?.finish) return { kind: 'deliver' };
    const failed = context.attempts.filter((attempt): attempt is Failed => attempt.failure !== undefined);
    if (context.setAside) return { kind: 'deliver', isSetAside: true };
    return { kind: 'give-up', error: explain(context, failed, context.targets.map(evaluate)) };
  },
};

function explain(context: PolicyContext, failed: Failed[], candidates: Candidate[]): ErrorResponse {
  const last = failed.findLast(({ rescue }) => rescue !== 'hedge');
  if (last && last.target.priority === 0 && isMistake(last.failure.reason)) return providersOwn(last.failure);

  const fault = failed.findLast(({ failure }) => !isMistake(failure.reason) && !isMisfit(failure.reason));
  if (fault) {
    const { target, failure } = fault;
    const calls = context.attempts.length;
    const message = `${target.id} failed (${failure.reason}): ${failure.message}`;
    const told = calls > 1 ? `No target could answer in ${calls} attempts. ${message}` : message;
    // A name that the caller chose, and the provider does not know, is the caller's mistake.
    if (failure.reason === 'model_not_found' && target.label !== target.model) {
      return { status: 404, code: failure.reason, message: told, param: 'model' };
    }
    return unavailable(context, candidates, failure.reason, told, failure.retryAfterMs);
  }

  const able = candidates.filter(({ holds }) => !holds.some(({ reason }) => reason === 'unsupported'));
  if (able.length === 0) return unsupported(candidates);
  const { target, holds } = able[0] as Candidate;
  const own = failed.findLast((attempt) => attempt.target === target);
  if (own) return providersOwn(own.failure);
  const reason = holds[0]?.reason ?? 'timeout';
  const why = reason === 'limit' ? 'is at its configured limit' : `is unavailable (${reason})`;
  return unavailable(context, candidates, reason, `No target is ready: ${target.id} ${why}.`);
}

function unavailable(
  { now }: PolicyContext,
  candidates: Candidate[],
  reason: SkipReason,
  message: string,
  toldToWaitMs?: number,
): ErrorResponse {
  const status = STATUSES[reason] ?? 502;
  const code = reason === 'limit' ? 'provider_limit' : reason;
  const holds = candidates.flatMap(({ holds }) => holds);
  const waits = holds.flatMap((hold) => waitOf(hold, now));
  if (status === 429) {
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

function providersOwn({ reason, message, status = 400, body = '', parameter }: Failure): ErrorResponse {
  return {
    // A 401 would blame the caller's key.
    status: status > 401 && status < 500 ? status : 400,
    code: reason === 'context_overflow' ? 'context_length_exceeded' : reason,
    message,
    param: parameter,
    body: body || undefined,
    final: true,
  };
}

function unsupported(candidates: Candidate[]): ErrorResponse {
  const lacks = candidates.map(({ target, holds }) => {
    const hold = holds.find((hold) => hold.kind === 'out' && hold.lacks);
    return `${target.id} cannot take ${hold?.kind === 'out' ? hold.lacks : 'it'}`;
  });
  // Agents watch for this code to shorten their history.
  const isTooLong = lacks.some((lack) => lack.includes('context window'));
  const code = isTooLong ? 'context_length_exceeded' : 'unsupported_request';
  return { status: 400, code, message: `No target can serve this request: ${lacks.join('; ')}.` };
}
