import type { AnswerPart } from './answer.js';
import type { Attempt, Progress } from './call.js';
import type { Whereabouts } from './conversation.js';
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
import type { FailedRequest } from './evidence.js';
import type { Failure, Overflow, RawError } from './failure.js';
import type { Body } from './json/body.js';
import type { Finish, Rescue, SkipReason } from './outcomes.js';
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
  /** The answer that this leg asks for the rest of, if it does. */
  readonly restOf: AnswerSoFar | undefined;
  /** Set where the plan keeps the answer, once an attempt has committed. */
  readonly answer: AnswerSoFar | undefined;
  /** The latest attempt whose answer was failed for being empty or rejected, and can still be delivered. */
  readonly setAside: Attempt | undefined;
  /** Part of the answer has reached the caller. */
  readonly sentToClient: boolean;
  /** Tells whether another leg could carry the stream on, if it were cut now. */
  readonly stream: { canExtend(): boolean };
  /** Set if the caller is sending again a request that has just failed. */
  readonly repeatOf: FailedRequest | undefined;
  /** Set if the request carries on a conversation whose last turn is remembered. */
  readonly whereabouts: Whereabouts | undefined;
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
  /** The name of a tool call that was cut, and that the caller has had nothing of. */
  readonly begunCall: string | undefined;
}

/** What the engine must arrange before the first attempt. Each policy adds to those before it. */
export interface Plan {
  /** Keeps the answer and the request, and holds back the answer's ending, so that a rescue can follow. */
  readonly keepsAnswer?: boolean;
  /** Holds back all of a stream until its answer has ended. */
  readonly holdsAnswer?: boolean;
  /** Holds back tool calls until the answer is whole. */
  readonly holdsToolCalls?: boolean;
  /** Holds back the text from where one of these appears. */
  readonly holdsTextFrom?: readonly string[];
  /** A policy will judge the tool calls, so one that is malformed or written as text does not fail the attempt. */
  readonly judgesToolCalls?: boolean;
  /** A filter that stops the model before any output fails the attempt, as `content_policy`. */
  readonly failsOnFilter?: boolean;
  /** The request's body is not released when a stream commits. */
  readonly keepsRequest?: boolean;
}

/** Why a target cannot be tried at once. */
export type Unavailable =
  /**
   * The target is out for this leg. `lacks` tells the caller what it cannot do, `overflow` is set when the prompt is
   * over its window, and `overBudget` when the retry budget refused another try. `takesPlaceholders` says that it
   * would take the request without the images of earlier turns.
   */
  | {
      kind: 'out';
      reason: SkipReason;
      lacks?: string;
      overflow?: Overflow;
      overBudget?: boolean;
      takesPlaceholders?: boolean;
    }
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

// A policy is pure and synchronous, and plays one or more of the five roles below. The policies of a role are
// asked in the order of policies/index.ts. Where one answer is wanted the first wins, and `undefined` leaves the
// question to the next.

/** Decides where the next attempt goes. */
export interface Selector {
  /** Reorders `context.targets`, once for each request. */
  order?(context: PolicyContext): readonly Target[] | undefined;
  pickKey?(context: PolicyContext, target: Target): Key | undefined;
  /** Says why a target cannot be tried now. Every selector's hold counts. */
  hold?(context: PolicyContext, target: Target, key: Key): Unavailable | undefined;
  choose?(context: PolicyContext, evaluate: Evaluate): Work | Try | Wait | Deliver | GiveUp | undefined;
}

/** Changes what an attempt sends. Every editor is asked, and gets the body that the one before it left. */
export interface Editor {
  edit(context: PolicyContext, target: Target, body: Body, key: Key): Preparation | Work<Preparation>;
}

/** Acts on an attempt that is slow, while it still runs. */
export interface Watcher {
  /** Asked when `first_token` has passed. True gives the attempt as long as a whole reply would have. */
  extendTimeout?(context: PolicyContext, running: Attempt, evaluate: Evaluate): boolean | undefined;
  /** Asked when the revision's `hedgeAfterMs` has passed. */
  hedgeTarget?(context: PolicyContext, running: Attempt, evaluate: Evaluate): Try | undefined;
  /** Asked once or twice a second. An error ends the attempt. */
  interrupt?(context: PolicyContext, running: Attempt, evaluate: Evaluate): RawError | undefined;
}

/** Decides what follows an attempt. */
export interface Recovery {
  /** Asked once for each request, for what the engine must keep so that this recovery can act later. */
  plan?(context: PolicyContext): Plan | undefined;
  /** Asked after the learners have seen the failure. With no decision, the selectors choose again. */
  onFailure?(
    context: PolicyContext,
    attempt: Attempt,
    failure: Failure,
  ): Try | RefreshKeys | Subrequest | Continue | Amend | GiveUp | undefined;
  /** Asked when a leg ends well and the plan keeps the answer. With no decision, the answer is delivered. */
  atFinish?(
    context: PolicyContext,
    attempt: Attempt,
    answer: AnswerSoFar,
  ): Continue | Reject | Amend | GiveUp | undefined;
  /** Asked when no selector has found a target to try or to wait for. */
  onNoTarget?(
    context: PolicyContext,
    evaluate: Evaluate,
  ): Try | Wait | RefreshKeys | Deliver | GiveUp | undefined;
}

/** Says what to remember for later requests. Every learner is told of each step in an attempt's life. */
export interface Learner {
  started?(context: PolicyContext, attempt: Attempt): Learned;
  /** Called once or twice a second while the attempt lasts. */
  running?(context: PolicyContext, attempt: Attempt): Learned;
  committed?(context: PolicyContext, attempt: Attempt): Learned;
  ended?(context: PolicyContext, attempt: Attempt): Learned;
}

/** The policies that serve one kind of request on one route. */
export interface Policies {
  readonly selectors: readonly Selector[];
  readonly editors: readonly Editor[];
  readonly watchers: readonly Watcher[];
  readonly recoveries: readonly Recovery[];
  readonly learners: readonly Learner[];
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
