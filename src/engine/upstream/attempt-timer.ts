import type { Attempt, Evaluate, PolicyContext, RawError } from '../../core/index.js';
import { Alarm } from '../../transport/alarm.js';
import { ask, evaluator } from '../hooks.js';
import type { RequestState } from '../request-state.js';
import { dueAt, overdue, type Phase, READ_TOO_SLOWLY } from './deadlines.js';

/** How often the policies look at an attempt that has not committed, and at one that has. */
const REVIEW_MS = { waiting: 500, streaming: 1000 };
/** Nothing is slow sooner, unless a threshold says so. */
const FIRST_REVIEW_MS = 2000;

export interface Timed {
  readonly record: Attempt;
  readonly phase: Phase;
  /** It is still running, which the policies may learn from. */
  lasted(now: number): void;
  /** No more is waited for. What has come is still read. */
  ended(error: RawError): void;
  fail(error: RawError): void;
}

/** An attempt's one timer, for its timeouts and for the policies' reviews. */
export class AttemptTimer {
  readonly alarm: Alarm;
  private reviewAt: number;
  private isExtended = false;

  constructor(
    private readonly request: RequestState,
    private readonly attempt: Timed,
  ) {
    const { startedAt, target } = attempt.record;
    const firstMs = Math.min(FIRST_REVIEW_MS, target.slow?.firstTokenMs ?? FIRST_REVIEW_MS);
    this.reviewAt = request.hooks.running.length > 0 ? startedAt + firstMs : Number.POSITIVE_INFINITY;
    this.alarm = new Alarm(this, request.deps.clock);
  }

  dueAt(): number {
    return Math.min(this.timeoutAt(), this.reviewAt);
  }

  onDue(): void {
    const { request, attempt } = this;
    const { phase, record } = attempt;
    const { call, deps, hooks } = request;
    const now = deps.clock();
    if (now < this.timeoutAt()) return this.review(now);
    if (phase === 'waiting' && call.stream) this.isExtended ||= this.consult(hooks.extendTimeout) ?? false;
    if (now < this.timeoutAt()) return;
    if (phase === 'paused') request.stop(READ_TOO_SLOWLY);
    else attempt.ended(overdue(phase, call, record, now));
  }

  private timeoutAt(): number {
    return dueAt(this.attempt.phase, this.request.call, this.attempt.record, this.isExtended);
  }

  private review(now: number): void {
    const { attempt } = this;
    this.reviewAt =
      now + (attempt.record.committedAt === undefined ? REVIEW_MS.waiting : REVIEW_MS.streaming);
    attempt.lasted(now);
    const error = this.consult(this.request.hooks.interrupt);
    if (error) attempt.fail(error);
  }

  private consult<Answer>(
    hooks: readonly ((context: PolicyContext, running: Attempt, evaluate: Evaluate) => Answer | undefined)[],
  ): Answer | undefined {
    if (hooks.length === 0) return undefined;
    try {
      const context = this.request.context();
      return ask(hooks, context, this.attempt.record, evaluator(this.request.hooks, context));
    } catch {
      // This runs from a timer. The loop will meet the same error when it chooses, and can answer it.
      return undefined;
    }
  }
}
