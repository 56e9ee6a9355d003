import {
  BadRequest,
  type Credential,
  detected,
  NoCredential,
  type RawError,
  VERSIONED_PATH,
} from '../../core/index.js';
import type { EngineDeps } from '../deps.js';
import { inSlices } from '../slices.js';
import { isRelayed, type Order, type Outgoing, outgoing, translated } from './outgoing.js';

/** Makes an attempt's request ready to send, unless the attempt ends first. A relay is spared the promise. */
export function makeReady(
  given: Order,
  { forwardedHeaders, clock }: EngineDeps,
  attempt: { readonly isOver: boolean },
): Outgoing | Promise<Outgoing | undefined> {
  const order = given.workarounds.includes(VERSIONED_PATH) ? versioned(given) : given;
  const { key, target } = order.outbound;
  const ready = isRelayed(order)
    ? outgoing(order, forwardedHeaders)
    : inSlices(translated(order, forwardedHeaders), clock, () => !attempt.isOver);
  return key.credential ? authorized(ready, key.credential, target.provider.origin) : ready;
}

function versioned(order: Order): Order {
  const { target } = order.outbound;
  const { basePath, quirks } = target.provider;
  const provider = { ...target.provider, basePath: basePath + (quirks.pathVersion ?? '') };
  return { ...order, outbound: { ...order.outbound, target: { ...target, provider } } };
}

/** A signature covers the final bytes, and the time, so each attempt has its own. */
async function authorized(
  ready: Outgoing | Promise<Outgoing | undefined>,
  credential: Credential,
  origin: string,
): Promise<Outgoing | undefined> {
  const written = await ready;
  if (written) await credential.authorize({ ...written.request, origin });
  return written;
}

/** Why it could not be made ready. What one dialect cannot write, another target may still take. */
export function whyUnready(error: unknown, { observers }: EngineDeps): RawError {
  if (error instanceof NoCredential) return detected('auth', error.message);
  if (!(error instanceof BadRequest)) observers.crashed(error);
  return detected('bad_request', (error as Error).message);
}
