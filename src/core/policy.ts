import type { AnswerPart, Finish } from './answer.js';
import type { Attempt, Progress, Rescue, SkipReason } from './call.js';
import type {
  Amend,
  Continue,
  Deliver,
  GiveUp,
  RefreshKeys,
  Reject,
  Revision,
  Subrequest,
  Try,
  Wait,
  Work,
} from './decision.js';
import type { TargetDialect } from './dialect.js';
import type { Failure, RawError } from './failure.js';
import type { Body } from './json/body.js';
import type { DialectName, ToolCall } from './prompt.js';
import type { Key, Provider } from './provider.js';
import type { Target } from './route.js';
import type { SessionStore, StateEvent, StateView } from './state.js';

/** All that a policy may know: a request as it stands at one moment. */
export interface PolicyContext extends Progress {
  readonly now: number;
  readonly state: StateView;
  readonly sessionData: SessionStore;
  readonly dialects: Readonly<Record<DialectName, TargetDialect>>;
  /** The route's targets, in this call's order. */
  readonly targets: readonly Target[];
  readonly leg: number;
  /** What this leg asks: the caller's body, or the one that the last `continue` gave. */
  readonly body: Body;
  /** Set where the plan keeps the answer, once an attempt has committed. */
  readonly answer: AnswerSoFar | undefined;
  /** The latest attempt whose answer was failed for being empty or rejected, and can still be delivered. */
  readonly setAside: Attempt | undefined;
  /** Part of the answer has reached the caller. */
  readonly sentToClient: boolean;
  /** Tells whether another leg could carry the stream on, if it were cut now. */
  readonly stream: { canExtend(): boolean };
  readonly waitedMs: number;
  /** It has been held through an outage. */
  readonly isWaitingOut: boolean;
  /** The provider whose queue has just let this call through. */
  readonly admittedTo: Provider | undefined;
  /** The providers whose keys were refreshed for this call. */
  readonly refreshed: readonly Provider[];
  /** Random numbers from 0 to 1: one fixed for the request, and one drawn for this moment. */
  readonly requestRandom: number;
  readonly random: number;
}

/** An answer, joined across its legs. After a cut, it is what the caller has had. */
export interface AnswerSoFar {
  readonly parts: readonly AnswerPart[];
  /** That of its text parts, refusals aside. Inline thoughts are in it. */
  readonly text: string;
  readonly toolCalls: readonly ToolCall[];
  /** Undefined if the last leg was cut. */
  readonly finish: Finish | undefined;
  /** The caller has had nothing but text, reasoning and finished hosted work, so another leg can follow. */
  readonly isExtensible: boolean;
  /** How the last leg met the text before it. Undefined if there was none. */
  readonly seam: { readonly addedText: boolean; readonly repeatedQuote: boolean } | undefined;
}

/** What the engine must arrange before the first attempt. Each policy adds to those before it. */
export interface Plan {
  /** The route's targets, reordered. */
  readonly targets?: readonly Target[];
  /** Keeps the answer and the request, and holds back the answer's ending, so that a rescue can follow. */
  readonly keepsAnswer?: boolean;
  /** Holds back tool calls until the answer is whole. */
  readonly holdsToolCalls?: boolean;
  /** Holds back the text from where this appears. */
  readonly holdsTextFrom?: string;
  /** A policy will judge the tool calls, so arguments that stop short do not fail the attempt. */
  readonly judgesToolCalls?: boolean;
  /** A filter that stops the model before any output fails the attempt, as `content_policy`. */
  readonly failsOnFilter?: boolean;
  /** The request's body is not released when a stream commits. */
  readonly keepsRequest?: boolean;
}

/** Why a target cannot be tried at once. */
export type Unavailable =
  /** Not for this leg. `lacks` says what it cannot do; `overBudget` that the retry budget refused. */
  | { kind: 'out'; reason: SkipReason; lacks?: string; overBudget?: boolean }
  /** Only when nothing else can serve, and never waited for if `until` is still to come. */
  | { kind: 'last-resort'; reason: SkipReason; until: number }
  /** Any ready target goes first, but none is waited for. */
  | { kind: 'demoted'; reason: 'degraded' }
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

export type Preparation = Revision | Subrequest | undefined;

export type Learned = StateEvent | readonly StateEvent[] | undefined;

/**
 * One recovery: pure, synchronous, and made of the hooks it needs. Policies are asked in the order of
 * policies/index.ts. Where one answer is wanted the first wins, and `undefined` leaves it to the next.
 */
export interface Policy {
  /** Asked once for each call. */
  plan?(context: PolicyContext): Plan | undefined;
  pickKey?(context: PolicyContext, target: Target): Key | undefined;
  hold?(context: PolicyContext, target: Target, key: Key): Unavailable | undefined;
  choose?(
    context: PolicyContext,
    evaluate: Evaluate,
  ): Work | Try | Wait | RefreshKeys | Deliver | GiveUp | undefined;
  /** Runs before every attempt, on the body as the policies before it left it. */
  prepare?(context: PolicyContext, target: Target, body: Body, key: Key): Preparation | Work<Preparation>;
  /** Asked when `first_token` has passed. True gives the attempt as long as a whole reply would have. */
  extendTimeout?(context: PolicyContext, running: Attempt, evaluate: Evaluate): boolean | undefined;
  /** Asked when `hedgeAfterMs` has passed. */
  hedgeTarget?(context: PolicyContext, running: Attempt, evaluate: Evaluate): Try | undefined;
  /** Asked after `running`. A failure ends the attempt. */
  interrupt?(context: PolicyContext, running: Attempt, evaluate: Evaluate): RawError | undefined;
  /** Asked after `ended` has been applied. With no decision, a target is chosen. */
  onFailure?(
    context: PolicyContext,
    attempt: Attempt,
    failure: Failure,
  ): Try | RefreshKeys | Subrequest | Continue | GiveUp | undefined;
  /** Asked when a leg ends well and the answer is kept. With no decision, it is delivered. */
  atFinish?(
    context: PolicyContext,
    attempt: Attempt,
    answer: AnswerSoFar,
  ): Continue | Reject | Amend | GiveUp | undefined;

  // What to remember, at each step of an attempt's life.
  started?(context: PolicyContext, attempt: Attempt): Learned;
  /** Called once or twice a second while it lasts. */
  running?(context: PolicyContext, attempt: Attempt): Learned;
  committed?(context: PolicyContext, attempt: Attempt): Learned;
  ended?(context: PolicyContext, attempt: Attempt): Learned;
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
