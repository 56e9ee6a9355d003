import { type ErrorResponse, isObject, parseJson } from '../../../../src/core/index.js';

const TYPES = new Map([
  [401, 'authentication_error'],
  [402, 'billing_error'],
  [403, 'permission_error'],
  [404, 'not_found_error'],
  [413, 'request_too_large'],
  [429, 'rate_limit_error'],
  [503, 'overloaded_error'],
  [504, 'timeout_error'],
  [529, 'overloaded_error'],
]);

/** Claude Code compacts its history on the first phrase, and lowers its token limit on the second. */
const OVERFLOW_WORDS = /^prompt is too long|exceed context limit/;

function envelope(status: number, message: string, details?: object) {
  const type = TYPES.get(status) ?? (status < 500 ? 'invalid_request_error' : 'api_error');
  return { status, body: JSON.stringify({ type: 'error', error: { type, message, details } }) };
}

/** Clients recover by an error's wording, so Anthropic's own passes as it is. */
export function errorReply({ status, code, message, body = '', overflow }: ErrorResponse) {
  const own = parseJson(body);
  const words = isObject(own) && own.type === 'error' && isObject(own.error) ? own.error.message : undefined;
  const isOverflow = code === 'context_length_exceeded' || overflow !== undefined;
  if (typeof words === 'string' && (!isOverflow || OVERFLOW_WORDS.test(words)))
    return { status: isOverflow ? 400 : status, body };
  // A client whose thread cannot go on looks for its code here, and then sends the whole history.
  if (code.startsWith('thread_')) return envelope(status, message, { error_code: code });
  if (!isOverflow) return envelope(code === 'overloaded' && status >= 500 ? 529 : status, message);
  const detail = overflow ? `${overflow.tokens} tokens > ${overflow.window} maximum` : message;
  return envelope(400, `prompt is too long: ${detail}`);
}
