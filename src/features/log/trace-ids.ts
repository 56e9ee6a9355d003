import type { HeaderMap } from '../../core/index.js';

/** Filled while tracing is on. By the request's headers, which it has even if it is turned away. */
export const traceIds = new WeakMap<HeaderMap, string>();
