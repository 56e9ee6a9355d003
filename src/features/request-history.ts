// One request's history, as the status page, the log and the ledger all tell it.
import {
  type Attempt,
  type Client,
  type EndedRequest,
  type ErrorResponse,
  type HeaderMap,
  headerOf,
  isMisfit,
  isMistake,
  nameOfClient,
  type Progress,
  wasSaved,
} from '../core/index.js';
import type { Unrouted } from '../engine/observer.js';
import { REDACTED, redact } from '../engine/redact.js';
import { costOfRequest } from './request-cost.js';
import type { AttemptHistory, RequestHistory } from './status/shape.js';
import { clipped, iso } from './status/text.js';

export type { AttemptHistory, RequestHistory };

const MAX_ATTEMPTS = 12;
const MAX_MESSAGE = 240;
export const MAX_ID_LENGTH = 128;
// A caller who leaves sooner has changed its mind, as an editor's autocomplete does at each keystroke.
const ABANDONED_FROM_MS = 1000;
const UPSTREAM_ID_HEADERS = ['x-request-id', 'request-id', 'apim-request-id', 'x-amzn-requestid'];

const clippedOrNull = (text: string | undefined) => (text ? clipped(text, MAX_ID_LENGTH) : null);
const nameOf = (client: Client | undefined) => (client && nameOfClient(client)) ?? null;

/** The caller waited, was sent nothing, and gave up. A reader who stops a stream is not one. */
export function wasAbandoned({ call, outcome, attempts, serving, cache, endedAt }: EndedRequest): boolean {
  if (outcome !== 'cancelled' || endedAt - call.startedAt < ABANDONED_FROM_MS) return false;
  // A stream that the cache merged with another has no attempt to show that it had begun.
  const mayHaveBegun = serving !== undefined || (cache !== undefined && attempts.length === 0);
  return !(call.stream && mayHaveBegun);
}

/** Shares nothing with the report, which holds the prompt. */
export function historyOf(report: EndedRequest): RequestHistory {
  const { call, attempts, fallbacks, rescues, serving, outcome, refusal: error, endedAt, cache } = report;
  const omitted = Math.max(0, attempts.length - MAX_ATTEMPTS);
  const skipped = [
    ...fallbacks.map(({ from, reason }) => ({ target: from.id, reason })),
    ...(error?.unable ?? []).map(({ target }) => ({ target, reason: 'unsupported' })),
  ].filter(
    ({ target: id }, at, all) =>
      !attempts.some(({ target }) => target.id === id) && all.findIndex(({ target }) => target === id) === at,
  );
  const servedBy = cache === 'stale' || cache === 'hit' ? 'cache' : serving?.target.id;
  const wasUntried = attempts.length === 0 && report.children.length === 0 && cache === undefined;
  return {
    id: call.id,
    caller_request_id: callerIdOf(call.headers),
    outcome: wasSaved(report) ? 'saved' : outcome,
    route: call.route.name,
    client: nameOf(call.client),
    user: clippedOrNull(call.user),
    stream: call.stream,
    ended_at: iso(endedAt),
    ms: endedAt - call.startedAt,
    error: error ? errorOf(error, wasUntried) : null,
    served_by: outcome === 'success' ? clippedOrNull(servedBy) : null,
    injected: attempts.some(({ failure }) => failure?.injected),
    rescues: [...new Set(rescues)],
    ...(report.stayed && { stayed: true }),
    skipped: skipped.map(({ target, reason }) => ({ target: clipped(target), reason })),
    attempts: attempts
      .toSpliced(MAX_ATTEMPTS / 2, omitted)
      .map((attempt) => historyOfAttempt(attempt, call.startedAt, endedAt)),
    attempts_omitted: omitted,
    cost: costOfRequest(report),
  };
}

/** A request that has not ended, as it stands. */
export function historyOfRunning(running: Progress, now: number): RequestHistory {
  const { call, attempts, fallbacks, rescues, serving, children } = running;
  const progress = { call, attempts, fallbacks, rescues, serving, children };
  return {
    ...historyOf({ ...progress, outcome: 'cancelled', refusal: undefined, endedAt: now }),
    outcome: 'running',
  };
}

export function historyOfTurnedAway(
  id: string,
  error: ErrorResponse,
  now: number,
  { path, model, client, headers = {} }: Unrouted = {},
): RequestHistory {
  return {
    ...{
      id,
      caller_request_id: callerIdOf(headers),
      outcome: error.status >= 500 ? 'failed' : 'client_error',
    },
    ...{ route: null, client: nameOf(client), user: null },
    asked: { path: clippedOrNull(path), model: clippedOrNull(model) },
    ...{ stream: false, ended_at: iso(now), ms: 0, error: errorOf(error, true), served_by: null },
    ...{ injected: false, rescues: [], skipped: [], attempts: [], attempts_omitted: 0 },
  };
}

/** A message may quote the request if a provider had a part in it, or if it says what is wrong with the body. */
function errorOf({ status, code, message }: ErrorResponse, wasUntried: boolean): RequestHistory['error'] {
  return wasUntried && status !== 400
    ? { status, code, message: clipped(message, MAX_MESSAGE) }
    : { status, code };
}

function historyOfAttempt(attempt: Attempt, origin: number, now: number): AttemptHistory {
  const { target, key, result = 'running', failure, plain, startedAt, endedAt = now } = attempt;
  return {
    target: clipped(target.id),
    key: key.fingerprint,
    result,
    status: failure?.status ?? null,
    upstream_id: upstreamIdOf(attempt),
    message: shownMessage(attempt),
    injected: failure?.injected ?? false,
    probe: attempt.probe,
    rescue: attempt.rescue ?? null,
    ...(plain?.applied.length && { plain: { applied: [...plain.applied], needed: [...plain.known.needed] } }),
    start_ms: startedAt - origin,
    ms: endedAt - startedAt,
  };
}

export const callerIdOf = (headers: HeaderMap): string | null =>
  clippedOrNull(headerOf(headers, 'x-request-id') ?? headerOf(headers, 'x-client-request-id'));

export function upstreamIdOf(attempt: Attempt): string | null {
  const { headers = {} } = attempt;
  const id = UPSTREAM_ID_HEADERS.map((name) => headerOf(headers, name)).find(Boolean);
  return clippedOrNull(id && redact(id, attempt));
}

/** What an operator may read of an attempt's failure. Null where it may give away the request. */
export function shownMessage({ failure }: Attempt): string | null {
  if (!failure) return null;
  const { reason, status, message, quotesRequest } = failure;
  const isOurOwn = status === undefined;
  const isAboutRequest = isMistake(reason) || (isMisfit(reason) && reason !== 'reply_too_large');
  if (isAboutRequest || !(isOurOwn || quotesRequest === false)) return null;
  // Whole keys are gone already, but a provider may show one's ends, as in `sk-ab***yz`.
  return clipped(message, MAX_MESSAGE).replace(/\S+/g, (word) => (word.includes('***') ? REDACTED : word));
}
