import { randomBytes } from 'node:crypto';
import type { ServerResponse } from 'node:http';
import type { Endpoint, ErrorResponse } from '../core/index.js';

const PROCESS_TAG = randomBytes(6).toString('hex');
let requests = 0;

/** Unique across processes, and cheaper than a UUID. */
export const newRequestId = (): string => `req_${PROCESS_TAG}${(++requests).toString(36).padStart(6, '0')}`;

/** Names and values in turn: the form that Node writes most cheaply. */
export type HeaderList = string[];

/** Text from a caller or a provider, fit to be a header's value. */
export function headerSafe(text: string): string {
  return /[^\x20-\x7e]/.test(text) ? encodeURIComponent(Buffer.from(text).toString()) : text;
}

export function sendError(
  response: ServerResponse,
  endpoint: Endpoint,
  error: ErrorResponse,
  headers: HeaderList,
): void {
  const { retryAfterMs, final, accountHeaders } = error;
  const { status, body: text } =
    accountHeaders && error.body ? { status: error.status, body: error.body } : endpoint.error(error);
  const body = Buffer.from(text);
  if (accountHeaders) headers.push(...accountHeaders.flat());
  headers.push('content-type', 'application/json', 'content-length', String(body.length));
  // Claude Code would end its task on this header, where its own retries could outlast the outage.
  const isWorthItsRetries = status >= 500 && 'x-claude-code-session-id' in response.req.headers;
  if (final && !isWorthItsRetries) headers.push('x-should-retry', 'false');
  if (retryAfterMs !== undefined) {
    const ms = Math.max(1, Math.ceil(retryAfterMs));
    headers.push('retry-after', String(Math.ceil(ms / 1000)), 'retry-after-ms', String(ms));
  }
  response.writeHead(status, headers);
  const request = response.req;
  if (request.complete) return void response.end(body);
  // Closing on a caller who is still sending resets the connection, and the error would never be read.
  response.write(body);
  request
    .unpipe()
    .once('end', () => response.end())
    .resume();
}
