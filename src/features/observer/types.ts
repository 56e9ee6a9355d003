// What a program that embeds the proxy is told. All of it is plain data that is safe to log: it holds no key,
// no header, no prompt, no answer, and none of a provider's words, which may echo the prompt.
import type { Finish, Outcome, Reason, Rescue, SkipReason } from '../../core/outcomes.js';
import type { Cost } from '../status/shape.js';

export interface Named {
  readonly name: string;
}

/** A request. Times are in milliseconds, by the proxy's clock. */
export interface Call {
  /** The reply's `x-request-id`. */
  readonly id: string;
  /** The `x-request-id` that the caller sent. */
  readonly callerRequestId?: string;
  readonly endpoint: Named;
  readonly route: Named;
  readonly client: Named;
  readonly stream: boolean;
  readonly session?: string;
  readonly user?: string;
  readonly startedAt: number;
  /** The proxy made this request for another's sake, as it does for a summary. It has that request's id. */
  readonly isChild: boolean;
}

export interface Target {
  /** `provider/model`. */
  readonly id: string;
  readonly provider: Named;
  readonly model: string;
}

/** Tokens. `prompt` includes `cached` and `cacheWrite`, and `completion` includes `reasoning`. */
export interface Usage {
  readonly prompt: number;
  readonly completion: number;
  readonly cached: number;
  readonly cacheWrite: number;
  readonly reasoning: number;
  readonly estimated: boolean;
}

/** One call to a provider. */
export interface Attempt {
  readonly target: Target;
  /** The fingerprint is the one that the log and the status page show. */
  readonly key: { readonly fingerprint: string };
  readonly result: 'ok' | 'cancelled' | Reason;
  readonly failure?: { readonly reason: Reason; readonly status?: number };
  /** The provider's own id for the call. */
  readonly upstreamId?: string;
  readonly rescue?: Rescue;
  readonly startedAt: number;
  /** When the caller began to get this attempt's answer. */
  readonly committedAt?: number;
  readonly endedAt: number;
  readonly usage?: Usage;
  readonly cost?: Cost;
}

/** The error that a caller got. */
export interface Refusal {
  readonly status: number;
  readonly code: string;
}

/** How a request ended. */
export interface Report {
  readonly call: Call;
  readonly outcome: Outcome;
  readonly refusal?: Refusal;
  readonly finish?: Finish;
  /** Set on a route with a cache. */
  readonly cache?: 'hit' | 'miss' | 'stale';
  readonly endedAt: number;
  readonly attempts: readonly Attempt[];
  /** The attempt whose answer the caller got. */
  readonly serving?: Attempt;
  readonly fallbacks: readonly { readonly from: Target; readonly to: Target; readonly reason: SkipReason }[];
  readonly rescues: readonly Rescue[];
  /** The requests that the proxy made for this one's sake. */
  readonly children: readonly Report[];
  /** Of all its attempts and its children's. The proxy prices them if the config has a `ledger` or a `price`. */
  readonly cost?: Cost;
}

/** What was known of a request that was refused before it had a route. */
export interface Unrouted {
  readonly path?: string;
  readonly model?: string;
  readonly client?: Named;
}

/** The callbacks run on the hot path, so keep them short. One that throws or rejects fails no request. */
export interface Observer {
  /** Called for every call to a provider. */
  attemptEnded?(call: Call, attempt: Attempt): void;
  /** Called once for each caller's request that named a route. */
  requestEnded?(report: Report): void;
  /** Called for a request that was refused before it had a route, as for a bad key or a bad body. */
  turnedAway?(id: string, refusal: Refusal, request: Unrouted): void;
  /** Called when a request has stopped waiting for room in a provider's limits. */
  leftQueue?(provider: Named, waitedMs: number): void;
  /** Called for a bug. The error has its name and stack. Its message may quote a request, so only the log has that. */
  crashed?(error: Error): void;
}
