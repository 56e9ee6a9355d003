// What a policy may tell the engine to do.
import type { AnswerPart } from './answer.js';
import type { Attempt, Compression } from './call.js';
import type { ErrorResponse, Failure } from './failure.js';
import type { Join } from './join.js';
import type { Body } from './json/body.js';
import type { JsonObject } from './json/value.js';
import type { Finish, Rescue, SkipReason } from './outcomes.js';
import type { PlainForm, Rewritten } from './plain.js';
import type { AnswerSoFar, PolicyContext } from './policy.js';
import type { DialectName, ToolCall } from './prompt.js';
import type { Key, Provider } from './provider.js';
import type { Target } from './route.js';
import type { Chaos } from './settings.js';
import type { StateEvent } from './state.js';
import type { Steps } from './steps.js';

/** How one attempt differs from the caller's request. Each policy's fields override those of the ones before. */
export interface Revision {
  readonly kind: 'revision';
  /** In the caller's dialect. */
  readonly body?: Body;
  readonly rescue?: Rescue;
  readonly compression?: Compression;
  /** What `body` no longer has of the caller's request, each in a few words. These add up. */
  readonly leftOut?: readonly string[];
  /** What the reply must show before it is added to the answer so far. */
  readonly join?: Join;
  /** The dialect to ask in, where it is not the usual one. */
  readonly dialect?: DialectName;
  /** The names of that dialect's workarounds to apply. */
  readonly workarounds?: readonly string[];
  /** Adds the preset's `pathVersion` to the provider's base URL. */
  readonly addsPathVersion?: boolean;
  /** The simplifications to make. */
  readonly plain?: PlainForm;
  /** Set where those call for the request to be written afresh. It is given the body as the editors left it. */
  readonly rewrite?: (body: Body) => Rewritten;
  /** With no first token by then, ask for a hedge. */
  readonly hedgeAfterMs?: number;
  readonly inject?: Chaos['faults'][number];
  readonly learned?: readonly StateEvent[];
}

export interface Try {
  readonly kind: 'try';
  readonly target: Target;
  readonly key: Key;
  /** The first target that was passed over on the way, if any. */
  readonly passed?: { target: Target; reason: SkipReason };
  /** It repeats the attempt before it with something mended, and costs no try. */
  readonly free?: boolean;
  /** What the editors start from, in place of the leg's own body. */
  readonly body?: Body;
  /** Applied after the policies' own. */
  readonly revision?: Omit<Revision, 'kind'>;
}

/** Waits until then, or until one of `queues` has room. */
export interface Wait {
  readonly kind: 'wait';
  readonly until: number;
  readonly queues?: readonly Provider[];
  /** Every target has failed the call, and it is held until one returns. */
  readonly isWaitingOut?: boolean;
}

export interface RefreshKeys {
  readonly kind: 'refresh-keys';
  readonly provider: Provider;
  readonly refused: Key;
}

/** What a subrequest gave: its answer, or why there is none. */
export type SubrequestResult =
  { json: JsonObject; parts: readonly AnswerPart[]; finish: Finish | undefined } | { error: ErrorResponse };

/** Makes JSON calls to the same endpoint, a few at a time, under this call's deadline. */
export interface Subrequest {
  readonly kind: 'subrequest';
  /** By default this call's own. */
  readonly route?: string;
  readonly bodies: readonly Body[];
  /** Gets the results in order. With no decision, a target is chosen and prepared afresh. */
  next(
    results: readonly SubrequestResult[],
    context: PolicyContext,
  ): { learned?: readonly StateEvent[]; decision?: Try | Subrequest | Deliver | GiveUp };
}

/** Starts a new leg. `append` adds to the answer, and `redo` drops what the caller has not yet had of it. */
export interface Continue {
  readonly kind: 'continue';
  readonly mode: 'append' | 'redo';
  readonly body: Body;
  readonly rescue: Rescue;
  /** Set where `body` ends with this answer, and an editor is to ask each target for the rest in its own way. */
  readonly restOf?: AnswerSoFar;
  /** The join of every attempt that no editor gives one. */
  readonly join?: Join;
}

/** Treats an answer that came whole as a failure. One that the caller has had none of is set aside. */
export interface Reject {
  readonly kind: 'reject';
  readonly failure: Failure;
}

/** Delivers the answer with these things replaced. `text` must begin with what the caller has had. */
export interface Amend {
  readonly kind: 'amend';
  readonly text?: string;
  readonly toolCalls?: readonly ToolCall[];
  readonly finish?: Finish;
  readonly rescue?: Rescue;
}

/** Delivers the answer so far, or the one that was set aside, or this JSON. */
export interface Deliver {
  readonly kind: 'deliver';
  readonly isSetAside?: boolean;
  readonly json?: string;
}

export interface GiveUp {
  readonly kind: 'give-up';
  readonly error: ErrorResponse;
}

/** Work that is too long to do at once, and what comes of it. */
export interface Work<Result = undefined> {
  readonly kind: 'work';
  readonly steps: Steps<Result>;
}

/** What the loop carries out. */
export type Decision = Work | Try | Wait | RefreshKeys | Subrequest | Continue | Amend | Deliver | GiveUp;

/** Repeats an attempt at no cost in tries. The editors see its failure and mend the body. */
export function again({ target, key }: Attempt, revision?: Try['revision']): Try {
  return { kind: 'try', target, key, free: true, revision };
}
