import type { Failure } from '../../../src/core/index.js';

const MAX_COMPLAINT = 8192;

/** What a provider said against the request itself, in lower case. Empty for any other failure. */
export function complaintOf({ reason, message, body = '' }: Failure): string {
  if (reason !== 'bad_request' && reason !== 'unsupported_parameter') return '';
  return `${message} ${body}`.slice(0, MAX_COMPLAINT).toLowerCase();
}
