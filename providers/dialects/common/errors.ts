import { type ErrorResponse, isObject, type JsonObject, parseJson } from '../../../src/core/index.js';

/** The clients that do not read an error's code look for one of these. */
const OVERFLOW_WORDS = /maximum context length|exceeds the context window/;

/** An error in OpenAI's shape: the provider's own, if it sent one. */
export function openAiError(error: ErrorResponse): JsonObject {
  const shaped = inShape(error);
  if (!error.overflow || OVERFLOW_WORDS.test(String(shaped.message))) return shaped;
  const { tokens, window } = error.overflow;
  const words = `This model's maximum context length is ${window} tokens. However, your messages resulted in ${tokens} tokens.`;
  return { ...shaped, message: `${words} ${shaped.message}` };
}

function inShape({ status, code, message, param, body }: ErrorResponse): JsonObject {
  const own = parseJson(body ?? '');
  const hasShape = isObject(own) && isObject(own.error) && typeof own.error.message === 'string';
  // Agents watch for this code to shorten their history, whatever the vendor called it.
  const known = code === 'context_length_exceeded' && { code };
  if (hasShape) return { ...(own.error as JsonObject), ...known };
  const type = status === 429 ? 'rate_limit_error' : status < 500 ? 'invalid_request_error' : 'server_error';
  return { message, type, param: param ?? null, code };
}

export const openAiErrorReply = (error: ErrorResponse) => ({
  status: error.status,
  body: JSON.stringify({ error: openAiError(error) }),
});
