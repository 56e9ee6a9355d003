import type { Client } from './client.js';
import type { Revision } from './decision.js';
import type { Endpoint } from './endpoint.js';
import type { ErrorResponse, Failure, HeaderMap } from './failure.js';
import type { Join } from './join.js';
import type { Body } from './json/body.js';
import type { MemoryAccount } from './memory.js';
import type { Finish, Outcome, Reason, Rescue, SkipReason } from './outcomes.js';
import type { PlainForm } from './plain.js';
import type { DialectName } from './prompt.js';
import type { Key } from './provider.js';
import type { Route, Target } from './route.js';
import type { BillingTerms } from './usage.js';

/** A request, as the engine sees it. */
export interface Call {
  readonly id: string;
  readonly endpoint: Endpoint;
  /** The name that the caller asked for. */
  readonly model: string;
  /** With any `*` in its targets replaced by the name that was asked for. */
  readonly route: Route;
  readonly client: Client;
  /** The API key that came with the request. With no client keys, it is all that tells one caller from another. */
  readonly token: string;
  /** Its own credential, on a route that sends that on. `callersKeyOf` tells whether this call may use it. */
  readonly callersKey?: Key;
  /** Released when a stream commits, unless a rescue may need it. Whoever wants it later retains it first. */
  readonly body: Body;
  readonly stream: boolean;
  /** From `x-session-id`, or whatever its client names a conversation by. */
  readonly session: string | undefined;
  /** The person that the caller says it acts for. */
  readonly user: string | undefined;
  readonly headers: HeaderMap;
  /** Counts its replies' bytes towards its caller's share of `max_buffered`. Absent if it came over no socket. */
  readonly memory?: MemoryAccount;
  readonly startedAt: number;
  readonly deadline: number;
  /** Set on a call that the proxy makes for another's sake, such as a summary. It has its parent's id. */
  readonly parent: Call | undefined;
}

/** `prompt` includes `cached` and `cacheWrite`; `completion` includes `reasoning`. */
export interface Usage extends BillingTerms {
  readonly prompt: number;
  readonly completion: number;
  readonly cached: number;
  readonly cacheWrite: number;
  readonly reasoning: number;
  /** The part of `cacheWrite` that is kept for an hour, and costs more. */
  readonly cacheWriteLong?: number;
  /** In dollars, where the provider says what it charged. */
  readonly cost?: number;
  readonly estimated: boolean;
}

/** Estimated prompt tokens. */
export interface Compression {
  readonly before: number;
  readonly after: number;
}

/** One upstream call. */
export interface Attempt {
  readonly target: Target;
  readonly key: Key;
  /** What was sent, before translation. Released along with the call's body. */
  readonly body: Body;
  /** What the target was asked in. */
  readonly dialect: DialectName;
  /** The names of that dialect's workarounds that were applied. */
  readonly workarounds: readonly string[];
  /** The preset's `pathVersion` was added to the provider's base URL. */
  readonly addsPathVersion: boolean;
  /** Set where the request was simplified, or tried without a simplification that its target was thought to need. */
  readonly plain: PlainForm | undefined;
  /** Writes the body again as the target got it, or as it would get it in another form. */
  readonly written: (form?: Pick<Revision, 'dialect' | 'plain' | 'rewrite'>) => Body;
  /** Each continuation, resume or send-back starts a new leg, with fresh tries. The first is 0. */
  readonly leg: number;
  /** The rescue that this attempt was made for, if any. */
  readonly rescue: Rescue | undefined;
  /** It repeats the attempt before it with something mended, and costs no try. */
  readonly free: boolean;
  readonly compression: Compression | undefined;
  /** What its reply must show, if it is to extend the answer so far. */
  readonly join: Join | undefined;
  /** A random number from 0 to 1, for the pause that may follow. */
  readonly jitter: number;
  readonly startedAt: number;
  /** It is the one request that tests an open breaker or a degraded target. */
  readonly probe: boolean;
  /** The kind of call, as `workloadOf` names it. */
  readonly workload: string;
  /** The hosted tools that its translation left out. */
  readonly leftOut: readonly string[];
  readonly headers: HeaderMap | undefined;
  readonly committedAt: number | undefined;
  /** When the provider last made progress. */
  readonly heardAt: number;
  /** A stream's pace over its last few seconds, once it has lasted so long. */
  readonly msPerToken: number | undefined;
  readonly longestPauseMs: number;
  /** The caller has read too slowly, so the stream's pace says nothing of the provider. */
  readonly wasHeldUp: boolean;
  readonly endedAt: number | undefined;
  /** Undefined while it runs. */
  readonly result: 'ok' | 'cancelled' | Reason | undefined;
  readonly failure: Failure | undefined;
  /** Undefined where the provider is not thought to have billed it. */
  readonly usage: Usage | undefined;
  /** The id and the model that the reply gave itself. */
  readonly reply: { readonly id?: string; readonly model?: string } | undefined;
  /** What the reply made that only this key can use again. */
  readonly references: readonly string[];
}

export interface Fallback {
  readonly from: Target;
  readonly to: Target;
  readonly reason: SkipReason;
}

/** What has been done for a call so far. */
export interface Progress {
  readonly call: Call;
  readonly attempts: readonly Attempt[];
  readonly fallbacks: readonly Fallback[];
  /** Once for each use. */
  readonly rescues: readonly Rescue[];
  /** The attempt whose answer the caller gets. */
  readonly serving: Attempt | undefined;
  /** The target that made the answer, where the caller gets it from the cache. */
  readonly cachedFrom?: Target;
  /** The calls made for this one's sake. */
  readonly children: readonly EndedRequest[];
}

/** How a call ended. */
export interface EndedRequest extends Progress {
  readonly outcome: Outcome;
  readonly refusal: ErrorResponse | undefined;
  readonly endedAt: number;
  /** Why the model stopped. Absent unless the caller got an answer with something in it. */
  readonly finish?: Finish;
  /** It went first to a fallback, because its conversation had moved there. */
  readonly stayed?: boolean;
  /** Set on a route with a cache. */
  readonly cache?: 'hit' | 'miss' | 'stale';
}

/** It succeeded although something failed, or its primary was out. */
export function wasSaved({ outcome, attempts, fallbacks, cache }: EndedRequest): boolean {
  if (outcome !== 'success') return false;
  if (cache === 'stale' || attempts.some(({ failure }) => failure)) return true;
  return fallbacks.some(
    ({ reason }) => reason !== 'unsupported' && reason !== 'limit' && reason !== 'disabled',
  );
}

/** A call's attempts, and those of the calls made for it. */
export function allAttempts({ attempts, children }: Progress): Attempt[] {
  return [...attempts, ...children.flatMap(allAttempts)];
}

export function outcomeOf({ status, code }: ErrorResponse): Outcome {
  return status >= 500 || (status === 429 && code !== 'client_rate_limit') ? 'failed' : 'client_error';
}

/** The report of a call that ended with no attempt. */
export function reportOf(
  call: Call,
  endedAt: number,
  outcome: Outcome,
  refusal?: ErrorResponse,
): EndedRequest {
  const nothing = { attempts: [], fallbacks: [], rescues: [], serving: undefined, children: [] };
  return { ...nothing, call, outcome, refusal, endedAt };
}
