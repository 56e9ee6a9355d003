import type { Attempt, ErrorResponse, Report } from '../../core/index.js';
import type { AttemptSummary, RequestSummary } from './shape.js';
import { clipped, iso, shownMessage } from './text.js';

const MAX_ATTEMPTS = 12;

/** Shares nothing with the report, which holds the prompt. An error's message may quote it, so only its code stays. */
export function summaryOf(
  { call, attempts, fallbacks, rescues, serving, refusal: error, endedAt, cache }: Report,
  outcome: RequestSummary['outcome'],
): RequestSummary {
  const omitted = Math.max(0, attempts.length - MAX_ATTEMPTS);
  const skipped = fallbacks.filter(({ from }) => !attempts.some(({ target }) => target === from));
  const servedBy = cache === 'stale' ? 'cache' : serving && clipped(serving.target.id);
  return {
    id: call.id,
    outcome,
    route: call.route.name,
    client: call.client.key ? call.client.name : null,
    stream: call.stream,
    ended_at: iso(endedAt),
    ms: endedAt - call.startedAt,
    error: error ? { status: error.status, code: error.code } : null,
    served_by: (outcome === 'saved' && servedBy) || null,
    injected: attempts.some(({ failure }) => failure?.injected),
    rescues: [...new Set(rescues)],
    skipped: skipped.map(({ from, reason }) => ({ target: clipped(from.id), reason })),
    attempts: attempts
      .toSpliced(MAX_ATTEMPTS / 2, omitted)
      .map((attempt) => attemptOf(attempt, call.startedAt)),
    attempts_omitted: omitted,
  };
}

export function summaryOfTurnedAway(
  id: string,
  { status, code }: ErrorResponse,
  now: number,
): RequestSummary {
  return {
    ...{ id, outcome: 'failed', route: null, client: null, stream: false, ended_at: iso(now), ms: 0 },
    ...{ error: { status, code }, served_by: null, injected: false },
    ...{ rescues: [], skipped: [], attempts: [], attempts_omitted: 0 },
  };
}

function attemptOf(attempt: Attempt, origin: number): AttemptSummary {
  const { target, key, result = 'cancelled', failure, startedAt, endedAt = startedAt } = attempt;
  return {
    target: clipped(target.id),
    key: key.fingerprint,
    result,
    status: failure?.status ?? null,
    message: shownMessage(attempt),
    injected: failure?.injected ?? false,
    probe: attempt.probe,
    rescue: attempt.rescue ?? null,
    start_ms: startedAt - origin,
    ms: endedAt - startedAt,
  };
}
