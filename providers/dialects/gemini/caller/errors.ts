import { type ErrorResponse, isObject, type JsonObject, parseJson } from '../../../../src/core/index.js';

const STATUSES = new Map([
  [401, 'UNAUTHENTICATED'],
  [402, 'FAILED_PRECONDITION'],
  [403, 'PERMISSION_DENIED'],
  [404, 'NOT_FOUND'],
  [409, 'ABORTED'],
  [429, 'RESOURCE_EXHAUSTED'],
  [502, 'UNAVAILABLE'],
  [503, 'UNAVAILABLE'],
  [504, 'DEADLINE_EXCEEDED'],
]);

/** Clients shorten their history on these words. */
const OVERFLOW_WORDS = /input token count.*exceeds the maximum/i;

const detail = (type: string, fields: object) => ({
  '@type': `type.googleapis.com/google.rpc.${type}`,
  ...fields,
});

/** Clients recover by an error's wording and details, so Google's own passes as it is. */
export function errorReply(error: ErrorResponse): { status: number; body: string } {
  const { code, overflow, retryAfterMs } = error;
  const isOverflow = code === 'context_length_exceeded' || overflow !== undefined;
  // Google's SDKs do not know Anthropic's 529.
  const status = isOverflow ? 400 : error.status === 529 ? 503 : error.status;
  const own = googlesOwn(error.body, status);
  if (own && (!isOverflow || OVERFLOW_WORDS.test(String(own.message))))
    return { status, body: JSON.stringify({ error: own }) };

  const details = [detail('ErrorInfo', { reason: code.toUpperCase(), domain: 'understudy' })];
  // Gemini CLI reads the wait from here, and not from `retry-after`.
  if (retryAfterMs !== undefined)
    details.push(detail('RetryInfo', { retryDelay: `${Math.max(1, Math.ceil(retryAfterMs / 1000))}s` }));
  const shaped = {
    code: status,
    message: isOverflow ? overflowMessage(error) : error.message,
    status: STATUSES.get(status) ?? (status < 500 ? 'INVALID_ARGUMENT' : 'INTERNAL'),
    details,
  };
  return { status, body: JSON.stringify({ error: shaped }) };
}

/** Google sends some errors in a list of one. */
function googlesOwn(body: string | undefined, status: number): JsonObject | undefined {
  const [reply] = [parseJson(body ?? '')].flat();
  const own = isObject(reply) && reply.error;
  return isObject(own) && own.code === status && typeof own.status === 'string' ? own : undefined;
}

function overflowMessage({ overflow, message }: ErrorResponse): string {
  const [tokens, window] = overflow ? [` (${overflow.tokens})`, ` (${overflow.window})`] : ['', ''];
  return `The input token count${tokens} exceeds the maximum number of tokens allowed${window}. ${message}`;
}
