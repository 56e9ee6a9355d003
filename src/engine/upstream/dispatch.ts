import { BadRequest, detected, type RawError } from '../../core/index.js';
import type { EngineDeps } from '../deps.js';
import { isRelayed, type Order, type Outgoing, outgoing, translated } from './outgoing.js';

/** Makes an attempt's request ready to send. A relay is ready at once, and is spared the promise. */
export function makeReady(order: Order, { forwardedHeaders }: EngineDeps): Outgoing | Promise<Outgoing> {
  return (isRelayed(order) ? outgoing : translated)(order, forwardedHeaders);
}

/** Why it could not be made ready. What one dialect cannot write, another target may still take. */
export function whyUnready(error: unknown, { observers }: EngineDeps): RawError {
  if (!(error instanceof BadRequest)) observers.crashed(error);
  return detected('bad_request', (error as Error).message);
}
