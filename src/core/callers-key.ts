// A provider with `auth: caller` is sent the credential that came with each request.
import type { Call } from './call.js';
import type { ErrorResponse, HeaderMap } from './failure.js';
import type { Key } from './provider.js';

/** What a key has besides, if it came with a request. Such a key lives only as long as that request. */
export interface CallersAccount {
  /** A digest that tells one credential from another. It is never logged, and never leaves this process. */
  readonly id: string;
  /** It is the login of a subscription, which bills no tokens. */
  readonly isPlan: boolean;
  /** The names and values of a reply's headers that tell the caller about its own account. */
  accountHeaders(reply: HeaderMap): [string, string][];
}

/** What a cooldown has besides, if it is on a caller's credential. Such a cooldown stays in this process. */
export interface CallersCooldown {
  readonly provider: string;
  /** The `id` of the `CallersAccount`. */
  readonly account: string;
  /** The name of the client whose share of the room it takes. */
  readonly client: string;
  /** The reply that began it, for a request that has nowhere else to go. */
  readonly refusal: ErrorResponse;
}

/** A subscription has nothing left. */
export interface SpentPlan {
  /** The limit holds for every model, for one line of them such as the largest, or for one. */
  readonly covers: 'all' | 'variant' | 'model';
}

/** The caller's credential, if this call may use it. A call that the proxy makes for a purpose of its own may not. */
export function callersKeyOf({ callersKey, parent, endpoint, route }: Call): Key | undefined {
  if (!parent) return callersKey;
  const isPartOfBatch = endpoint.kind === 'relay' && endpoint === parent.endpoint && route === parent.route;
  return isPartOfBatch ? callersKeyOf(parent) : undefined;
}
