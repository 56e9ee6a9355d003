import type { Attempt, Compression, Progress, Rescue, SkipReason } from './call.js';
import type { ChatToolCall } from './chat.js';
import type { ErrorResponse, Failure } from './failure.js';
import type { Body } from './json/body.js';
import type { JsonObject } from './json/value.js';
import type { Key, Provider } from './provider.js';
import type { Chaos, Target } from './route.js';
import type { SessionStore, StateEvent, StateView } from './state.js';

/** All that a policy may know. */
export interface PolicyContext extends Progress {
  readonly now: number;
  readonly state: StateView;
  readonly sessionData: SessionStore;
  /** The route's targets, in this call's order. */
  readonly targets: readonly Target[];
  readonly leg: number;
  /** What this leg asks: the caller's body, or the one that the last `go-on` gave. */
  readonly body: Body;
  /** The answer so far, on a route whose rescues read it. */
  readonly answer: ChatAnswer | undefined;
  /** Part of the answer has reached the caller. */
  readonly sentToClient: boolean;
  readonly waitedMs: number;
  /** The provider whose queue has just let this call through. */
  readonly admittedTo: Provider | undefined;
  /** The providers whose keys were refreshed for this call. */
  readonly refreshed: readonly Provider[];
  /** Random numbers from 0 to 1: one fixed for the call, one drawn anew for each attempt. */
  readonly requestRandom: number;
  readonly attemptRandom: number;
}

/** A chat answer with one choice, joined across legs. */
export interface ChatAnswer {
  readonly text: string;
  /** From reasoning fields. Inline thoughts stay in `text`. */
  readonly reasoning: string;
  readonly toolCalls: readonly ChatToolCall[];
  /** Part of a tool call has reached the caller. */
  readonly toolCallsSent: boolean;
  readonly finish: string | undefined;
}

/** Why a target cannot be tried at once. */
export type Unavailable =
  /** Not for this leg. `lacks` says what it cannot do; `overBudget` that the retry budget refused. */
  | { kind: 'out'; reason: SkipReason; lacks?: string; overBudget?: boolean }
  /** Only when nothing else can serve, and never waited for if `until` is still to come. */
  | { kind: 'last-resort'; reason: SkipReason; until: number }
  /** Until its provider's limits have room. */
  | { kind: 'queue'; reason: 'limit' }
  /** Any ready target goes first. */
  | { kind: 'cooldown'; reason: SkipReason; until: number }
  /** A backoff, which lasts until `untilAlone` when no other target is left. */
  | { kind: 'pause'; reason: SkipReason; until: number; untilAlone: number };

/** A target with the key it would use. It is ready if nothing holds it. */
export interface Candidate {
  readonly target: Target;
  readonly key: Key;
  readonly holds: readonly Unavailable[];
}

export type Evaluate = (target: Target) => Candidate;

/** A changed request for one attempt. */
export interface Revision {
  readonly kind: 'revision';
  readonly body: Body;
  readonly rescue?: Rescue;
  readonly compression?: Compression;
}

/** What a child call gave: its JSON answer, or why there is none. */
export type SubrequestResult = { answer: JsonObject } | { refusal: ErrorResponse };

/** Makes JSON calls to the same endpoint, a few at a time, under this call's deadline. */
export interface Subrequest {
  readonly kind: 'consult';
  /** By default this call's own. */
  readonly route?: string;
  readonly bodies: readonly Body[];
  /** Gets the results in order. With no decision, a target is chosen and prepared afresh. */
  next(results: readonly SubrequestResult[], context: PolicyContext): Decision | undefined;
}

export interface Try {
  readonly kind: 'try';
  readonly target: Target;
  readonly key: Key;
  /** The first target that was passed over on the way, if any. */
  readonly passed?: { target: Target; reason: SkipReason };
  readonly free?: boolean;
  readonly rescue?: Rescue;
}

export type Decision =
  | Try
  /** Waits until then, or until one of `queues` has room. */
  | { kind: 'wait'; until: number; queues?: readonly Provider[] }
  | { kind: 'refresh-keys'; provider: Provider; refused: Key }
  | Subrequest
  /** Starts a new leg. `continue` adds to the answer; `redo` drops what the caller has not yet seen of it. */
  | { kind: 'go-on'; mode: 'continue' | 'redo'; body: Body; rescue: Rescue }
  /** Treats an answer that came whole as a failure. */
  | { kind: 'reject'; failure: Failure }
  /** Delivers the answer with these parts replaced. `text` must keep what came before any `<tool_call>`. */
  | { kind: 'amend'; text: string; toolCalls: readonly ChatToolCall[]; rescue: Rescue }
  /** Delivers the answer so far, or this JSON instead. */
  | { kind: 'deliver'; json?: string }
  | { kind: 'give-up'; refusal: ErrorResponse };

/** The terms that one attempt runs under. */
export interface AttemptOptions {
  /** With no first token by then, ask for a rival. */
  raceAfterMs?: number;
  inject?: Chaos['faults'][number];
}

type Learned = StateEvent | readonly StateEvent[] | undefined;

/**
 * One recovery: pure, synchronous, and made of the hooks it needs. Policies are asked in the pipeline's
 * order. Where one answer is wanted the first wins, and `undefined` leaves it to the next.
 */
export interface Policy {
  /** Reorders the targets, once for each call. */
  order?(context: PolicyContext): readonly Target[] | undefined;
  pickKey?(context: PolicyContext, target: Target): Key | undefined;
  hold?(context: PolicyContext, target: Target, key: Key): Unavailable | undefined;
  choose?(context: PolicyContext, evaluate: Evaluate): Decision | undefined;
  /** Runs before every attempt, on the body as the policies before it left it. */
  prepare?(context: PolicyContext, target: Target, body: Body): Revision | Subrequest | undefined;
  options?(context: PolicyContext, target: Target): AttemptOptions | undefined;
  /** Asked when `first_token` has passed. True gives the attempt as long as a whole reply would have. */
  extendTimeout?(context: PolicyContext, running: Attempt, evaluate: Evaluate): boolean | undefined;
  hedgeTarget?(context: PolicyContext, running: Attempt, evaluate: Evaluate): Try | undefined;
  /** Asked after `ended` has been applied. With no decision, a target is chosen. */
  onFailure?(context: PolicyContext, attempt: Attempt, failure: Failure): Decision | undefined;
  /** Asked when a leg ends well and `answer` is kept. With no decision, it is delivered. */
  atFinish?(context: PolicyContext, attempt: Attempt, answer: ChatAnswer): Decision | undefined;

  // What to remember, at each step of an attempt's life.
  started?(context: PolicyContext, attempt: Attempt): Learned;
  committed?(context: PolicyContext, attempt: Attempt): Learned;
  ended?(context: PolicyContext, attempt: Attempt): Learned;
}

/** Repeats an attempt at no cost in tries. The `prepare` hooks see its failure and mend the body. */
export function again({ target, key }: Attempt, rescue?: Rescue): Try {
  return { kind: 'try', target, key, free: true, rescue };
}

const NONE: readonly Attempt[] = [];

/** This leg's attempts on a target, oldest first. */
export function attemptsOn({ attempts, leg }: PolicyContext, target: Target): readonly Attempt[] {
  if (attempts.length === 0) return NONE;
  return attempts.filter((attempt) => attempt.leg === leg && attempt.target === target);
}

export function timesUsed({ rescues }: Progress, rescue: Rescue): number {
  return rescues.filter((used) => used === rescue).length;
}
