import {
  type Attempt,
  Body,
  type Call,
  type Candidate,
  type ErrorResponse,
  type Fallback,
  type Key,
  type PolicyContext,
  type Provider,
  type Report,
  type Rescue,
  type SessionStore,
  type StateEvent,
  type Target,
  type Unavailable,
} from '../core/index.js';
import type { State } from '../state/state.js';
import type { EngineDeps } from './deps.js';
import { type Draft, draftFor } from './draft/index.js';
import { ask, type Pipeline } from './hooks.js';
import type { Outlet, Running, Sink } from './sink.js';

export const NO_BODY = Body.of({});
const NOTHING: readonly never[] = [];

/** Something under way for a call, which must end when the call does. */
export interface Activity {
  cancel(callerLeft: boolean): void;
}

/** One call's record: what the engine writes, and what the policies read. */
export class Run implements PolicyContext, Running {
  readonly state: State;
  readonly pipeline: Pipeline;
  readonly targets: readonly Target[];
  readonly requestRandom: number;
  readonly attempts: Attempt[] = [];
  fallbacks: readonly Fallback[] = NOTHING;
  rescues: readonly Rescue[] = NOTHING;
  children: readonly Report[] = NOTHING;
  refreshed: readonly Provider[] = NOTHING;
  serving: Attempt | undefined;
  admittedTo: Provider | undefined;
  now: number;
  attemptRandom = 0;
  leg = 0;
  waitedMs = 0;
  body: Body;
  answer: Draft | undefined;
  /** The JSON answer as it came, until it is delivered. */
  json: Buffer | undefined;
  /** The rescue that began this leg, until an attempt has been made for it. */
  legRescue: Rescue | undefined;
  /** Set by `stop`. */
  stopped: { refusal: ErrorResponse | undefined } | undefined;
  private activities: readonly Activity[] = NOTHING;

  constructor(
    readonly call: Call,
    readonly sink: Sink,
    readonly deps: EngineDeps,
  ) {
    this.state = deps.state;
    this.pipeline = deps.pipelineFor(call);
    this.now = deps.clock();
    this.requestRandom = deps.random();
    this.body = call.body;
    this.targets = call.route.targets;
    this.targets = ask(this.pipeline.order, this) ?? this.targets;
  }

  get sessionData(): SessionStore {
    return this.state.sessionDataOf(this.call.client);
  }

  get sentToClient(): boolean {
    return this.call.stream && (this.answer ? this.answer.sentToClient : this.serving !== undefined);
  }

  readonly evaluate = (target: Target): Candidate => {
    const key = ask(this.pipeline.pickKey, this, target) as Key;
    let holds: readonly Unavailable[] = NOTHING;
    for (const hook of this.pipeline.hold) {
      const hold = hook(this, target, key);
      if (hold) holds = [...holds, hold];
    }
    return { target, key, holds };
  };

  startDraft(): void {
    this.answer = draftFor(this.call, this.sink);
  }

  used(rescue: Rescue): void {
    this.rescues = [...this.rescues, rescue];
  }

  /** Applies what the policies make of a step in an attempt's life. */
  learn(step: 'started' | 'committed' | 'ended', attempt: Attempt): void {
    for (const hook of this.pipeline[step]) {
      const learned = hook(this, attempt);
      if (learned === undefined) continue;
      if ('kind' in learned) this.apply(learned, attempt);
      else for (const event of learned) this.apply(event, attempt);
    }
  }

  /** The attempt has won: its answer is the caller's. Returns where its events go. */
  commit(attempt: Attempt, winner: Activity): Outlet {
    this.now = attempt.committedAt = this.deps.clock();
    this.serving = attempt;
    for (const activity of this.activities) if (activity !== winner) activity.cancel(false);
    this.learn('committed', attempt);
    if (this.answer) return this.answer.open();
    if (this.call.stream) this.forgetRequest();
    return this.sink;
  }

  track(activity: Activity): void {
    this.activities = this.activities.length === 0 ? [activity] : [...this.activities, activity];
  }

  untrack(activity: Activity): void {
    const { activities } = this;
    const isLast = activities.length === 1 && activities[0] === activity;
    this.activities = isLast ? NOTHING : activities.filter((other) => other !== activity);
  }

  stop(refusal?: ErrorResponse): void {
    this.stopped ??= { refusal };
    for (const activity of this.activities) activity.cancel(refusal === undefined);
  }

  private apply(event: StateEvent, attempt: Attempt): void {
    if (event.kind === 'probe-began') attempt.probe = true;
    this.state.apply(event);
  }

  /** A stream may stay open for minutes, and its history can be megabytes. */
  private forgetRequest(): void {
    // Compression calibrates its estimate against the usage that comes at the end.
    if (this.call.route.compression) return;
    this.call.body = this.body = NO_BODY;
    for (const attempt of this.attempts) attempt.body = NO_BODY;
    this.sink.forgetRequest();
  }
}
