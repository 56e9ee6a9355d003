// A refusal by the caller's own account is between the two of them, so it reaches the caller as it came.
import {
  type Attempt,
  attemptsOn,
  blamesKey,
  type Candidate,
  type ErrorResponse,
  type Failure,
  isObject,
  objectOr,
  type PolicyContext,
  parseJson,
  type Reason,
} from '../../src/core/index.js';
import { retryAfterMs } from '../../src/core/waits.js';

/** For a refusal that came inside a 200. */
const STATUSES: Partial<Record<Reason, number>> = { auth: 401, billing: 402, rate_limit: 429 };

const NO_CREDENTIAL: ErrorResponse = {
  status: 401,
  code: 'missing_credential',
  message:
    "This route sends the caller's own credential to its provider (auth: caller), and the request has none. A key for the proxy itself goes in the x-understudy-key header.",
  final: true,
};

/** The error that relays a failed attempt's reply. */
export function refusalOf({ key, failure, headers = {} }: Attempt, now: number): ErrorResponse {
  const { reason, message, status = 0, body = '' } = failure as Failure;
  const json = parseJson(body);
  const isErrorReply = status >= 400;
  return {
    status: isErrorReply ? status : (STATUSES[reason] ?? 403),
    code: reason,
    message,
    body: isObject(json) ? (isErrorReply ? body : asErrorReply(json)) : undefined,
    retryAfterMs: retryAfterMs(headers, now),
    accountHeaders: key.caller?.accountHeaders(headers),
  };
}

/** Clients know a limit by the `type` of an error reply. An event of a stream may nest its error, and give only a `code`. */
function asErrorReply(event: Record<string, unknown>): string {
  const error = objectOr(objectOr(event.response).error ?? event.error ?? event);
  const type = error.type === undefined || error.type === 'error' ? error.code : error.type;
  return JSON.stringify({ type: 'error', error: { ...error, type } });
}

/** What a request with nowhere else to go is told of its own credential: a refusal just now, or one that still holds. */
export function callersRefusal(
  context: PolicyContext,
  candidates: readonly Candidate[],
): ErrorResponse | undefined {
  const { state, now, call } = context;
  if (!call.callersKey && candidates.every(({ target }) => target.provider.usesCallersKey))
    return NO_CREDENTIAL;
  for (const { target, key } of candidates) {
    if (!key.caller) continue;
    const last = attemptsOn(context, target).at(-1);
    if (last && blamesKey(last.failure?.reason) && !last.failure?.injected)
      return aged(refusalOf(last, now), now - (last.endedAt ?? now));
    const cooldown = state.cooldown(target, key, now);
    if (cooldown?.ofCaller) return aged(cooldown.ofCaller.refusal, now - cooldown.at);
  }
  return undefined;
}

function aged(refusal: ErrorResponse, ageMs: number): ErrorResponse {
  const leftMs = (refusal.retryAfterMs ?? 0) - ageMs;
  return { ...refusal, retryAfterMs: leftMs > 0 ? leftMs : undefined };
}
