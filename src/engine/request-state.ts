import type {
  AnswerWriter,
  Attempt,
  Body,
  Call,
  Continue,
  EndedRequest,
  ErrorResponse,
  FailedRequest,
  Fallback,
  Frame,
  Learned,
  Plan,
  PolicyContext,
  Provider,
  Rescue,
  SessionStore,
  Steps,
  Target,
  Whereabouts,
} from '../core/index.js';
import { Delivery } from './answer/delivery.js';
import { Cancellation } from './cancellation.js';
import type { EngineDeps } from './deps.js';
import type { Hooks } from './hooks.js';
import type { Running, Sink } from './sink.js';
import { inSlices } from './slices.js';
import { spreadsDrill } from './upstream/drill.js';

const NONE: readonly never[] = [];
const NO_PLAN: Plan = {};

/** An attempt that is under way. */
export interface Cancellable {
  readonly record: Attempt;
  cancel(callerLeft: boolean): void;
}

/** A stretch of the answer, with its own request and fresh tries. */
interface Leg extends Pick<Continue, 'restOf' | 'join'> {
  readonly number: number;
  readonly body: Body;
  readonly rescue: Rescue | undefined;
}

/** All that has happened to one request. Only its own methods change it. */
export class RequestState implements Running {
  readonly hooks: Hooks;
  readonly plan = NO_PLAN;
  readonly cancellation = new Cancellation();
  readonly delivery: Delivery;
  readonly attempts: Attempt[] = [];
  readonly repeatOf: FailedRequest | undefined;
  #running: readonly Cancellable[] = NONE;
  #fallbacks: readonly Fallback[] = NONE;
  #rescues: readonly Rescue[] = NONE;
  #children: readonly EndedRequest[] = NONE;
  #refreshed: readonly Provider[] = NONE;
  #serving: Attempt | undefined;
  #leg: Leg;
  #targets: readonly Target[];
  #waitedMs = 0;
  #isWaitingOut = false;
  #writer: AnswerWriter | undefined;
  readonly #whereabouts: Whereabouts | undefined;
  readonly #random: number;
  readonly #sessionData: SessionStore;

  constructor(
    readonly call: Call,
    sink: Sink,
    readonly deps: EngineDeps,
  ) {
    this.hooks = deps.hooksFor(call);
    this.delivery = new Delivery(this, sink);
    this.#leg = { number: 0, body: call.body, rescue: undefined };
    this.repeatOf = deps.state.failedRequests.claim(call);
    this.#whereabouts = deps.state.conversations.find(call);
    this.#random = deps.random();
    this.#sessionData = deps.state.sessionDataOf(call.client);
    this.#targets = call.route.targets;
    for (const order of this.hooks.order)
      this.#targets = order(this.context(call.startedAt)) ?? this.#targets;
    for (const plan of this.hooks.plan) this.plan = { ...this.plan, ...plan(this.context(call.startedAt)) };
  }

  get fallbacks(): readonly Fallback[] {
    return this.#fallbacks;
  }

  get rescues(): readonly Rescue[] {
    return this.#rescues;
  }

  get children(): readonly EndedRequest[] {
    return this.#children;
  }

  get serving(): Attempt | undefined {
    return this.#serving;
  }

  get isWaitingOut(): boolean {
    return this.#isWaitingOut;
  }

  /** Whether the first attempt was at the fallback where the conversation is staying. */
  get stayed(): boolean {
    const whereabouts = this.#whereabouts;
    if (!whereabouts || this.call.startedAt >= whereabouts.staysUntil) return false;
    const first = this.attempts[0]?.target;
    return first?.id === whereabouts.target && first === this.#targets[0];
  }

  get leg(): Leg {
    return this.#leg;
  }

  get writer(): AnswerWriter {
    this.#writer ??= this.call.endpoint.writer(this.call);
    return this.#writer;
  }

  /** The request as it stands, for the policies. */
  context(now = this.deps.clock(), admittedTo?: Provider): PolicyContext {
    const { call, deps, delivery } = this;
    return {
      call,
      attempts: this.attempts,
      fallbacks: this.#fallbacks,
      rescues: this.#rescues,
      serving: this.#serving,
      children: this.#children,
      now,
      state: deps.state,
      sessionData: this.#sessionData,
      dialects: deps.dialects,
      targets: this.#targets,
      leg: this.#leg.number,
      body: this.#leg.body,
      restOf: this.#leg.restOf,
      answer: delivery.answer,
      setAside: delivery.setAside?.attempt,
      sentToClient: delivery.sentToClient,
      stream: delivery,
      repeatOf: this.repeatOf,
      whereabouts: this.#whereabouts,
      waitedMs: this.#waitedMs,
      isWaitingOut: this.#isWaitingOut,
      admittedTo,
      refreshed: this.#refreshed,
      requestRandom: this.#random,
      random: deps.random(),
    };
  }

  work<Result>(steps: Steps<Result>): Promise<Result | undefined> {
    return inSlices(steps, this.deps.clock, () => !this.cancellation.stopped);
  }

  /** Applies the events that a policy returned. */
  learn(learned: Learned): void {
    if (learned === undefined) return;
    if (!('kind' in learned)) for (const event of learned) this.learn(event);
    else if (!spreadsDrill(learned, this.attempts)) this.deps.state.apply(learned);
  }

  begin(attempt: Cancellable, fallback: Fallback | undefined): void {
    this.attempts.push(attempt.record);
    this.#running = [...this.#running, attempt];
    if (fallback) this.#fallbacks = [...this.#fallbacks, fallback];
  }

  end(attempt: Cancellable): void {
    this.#running = this.#running.length === 1 ? NONE : this.#running.filter((other) => other !== attempt);
  }

  /** The attempt has won: its answer, which begins with these frames, is the caller's. */
  commit(attempt: Attempt, frames: readonly Frame[]): void {
    this.#serving = attempt;
    for (const other of this.#running) if (other.record !== attempt) other.cancel(false);
    this.delivery.begin(attempt, frames);
  }

  /** Frees the request once a stream has committed. It may stay open for minutes, and a history can be megabytes. */
  releaseBodies(): void {
    const { keepsAnswer, keepsRequest } = this.plan;
    const bodies = [this.call.body, ...this.attempts.map(({ body }) => body)];
    for (const body of bodies) keepsAnswer || keepsRequest ? body.trim() : body.release();
  }

  continue(decision: Continue): void {
    this.delivery.expect(decision);
    const { body, rescue, restOf, join } = decision;
    this.#leg = { number: this.#leg.number + 1, body, rescue, restOf, join };
    this.used(rescue);
  }

  used(rescue: Rescue): void {
    this.#rescues = [...this.#rescues, rescue];
  }

  waitOut(): void {
    this.#isWaitingOut = true;
  }

  waited(ms: number): void {
    this.#waitedMs += ms;
  }

  refreshing(provider: Provider): void {
    this.#refreshed = [...this.#refreshed, provider];
  }

  childEnded(report: EndedRequest): void {
    this.#children = [...this.#children, report];
  }

  stop(error?: ErrorResponse): void {
    this.cancellation.stop(error);
    for (const attempt of this.#running) attempt.cancel(error === undefined);
  }
}
