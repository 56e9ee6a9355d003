import type { HeaderMap } from '../../core/index.js';

/**
 * Each request's trace id, while tracing is on. The key is the request's headers, which even a request that
 * is turned away has.
 */
export const traceIds = new WeakMap<HeaderMap, string>();
