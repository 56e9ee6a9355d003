import type { ErrorResponse } from './index.js';

export const OUT_OF_MEMORY: ErrorResponse = {
  status: 503,
  code: 'proxy_overloaded',
  message: 'The proxy holds as many bytes as it may (limits.max_buffered). Try again shortly.',
  retryAfterMs: 1000,
};

/** The bytes of requests and replies that are held across all calls. */
export class Memory {
  held = 0;

  /** Takes more bytes, or gives some back, unless that would pass `ceiling`. */
  change(bytes: number, ceiling = Number.POSITIVE_INFINITY): boolean {
    if (bytes > 0 && this.held + bytes > ceiling) return false;
    this.held += bytes;
    return true;
  }
}
