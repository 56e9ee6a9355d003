import type { ErrorResponse } from './index.js';

export const OUT_OF_MEMORY: ErrorResponse = {
  status: 503,
  code: 'proxy_overloaded',
  message: 'The proxy holds as many bytes as it may (limits.max_buffered). Try again shortly.',
  retryAfterMs: 1000,
};

/** Where bytes that are held in memory are counted. */
export interface MemoryAccount {
  /** Takes more bytes, or gives some back, unless that would pass `ceiling`. */
  change(bytes: number, ceiling?: number): boolean;
}

/** The bytes of requests and replies that are held across all calls. */
export class Memory implements MemoryAccount {
  held = 0;

  change(bytes: number, ceiling = Number.POSITIVE_INFINITY): boolean {
    if (bytes > 0 && this.held + bytes > ceiling) return false;
    this.held += bytes;
    return true;
  }
}
