import type { Attempt, Evaluate, PolicyContext } from '../../core/index.js';
import { Alarm } from '../../transport/alarm.js';
import { ask, evaluator } from '../hooks.js';
import type { RequestState } from '../request-state.js';
import { dueAt, overdue, PROXY_STALLED, READ_TOO_SLOWLY } from './deadlines.js';
import type { RunningAttempt } from './running-attempt.js';

/** How often the policies review an attempt that has not committed, and one that has. */
const REVIEW_MS = { waiting: 500, streaming: 1000 };
/** No attempt counts as slow sooner than this, unless its target's threshold says so. */
const FIRST_REVIEW_MS = 2000;
/** A timer that is this late shows that the process was not running: it was suspended, or starved of CPU. */
const STALL_MS = 500;
/** After a stall, a provider gets this long at most to send what the proxy's full socket had held up. */
const MAX_GRACE_MS = 2000;

/** An attempt's one timer, for its timeouts and for the policies' reviews. */
export class AttemptTimer {
  private readonly alarm: Alarm;
  private reviewAt: number;
  private isExtended = false;
  /** No timeout is believed before this time. */
  private graceEndsAt = 0;
  /** The attempt's `heardAt` when it was last given grace. Each silence gets grace only once. */
  private gracedSilence: number | undefined;
  private isCatchingUp = false;

  constructor(
    private readonly request: RequestState,
    private readonly attempt: RunningAttempt,
  ) {
    const { startedAt, target } = attempt.record;
    const firstMs = Math.min(FIRST_REVIEW_MS, target.slow?.firstTokenMs ?? FIRST_REVIEW_MS);
    this.reviewAt = request.hooks.running.length > 0 ? startedAt + firstMs : Number.POSITIVE_INFINITY;
    this.alarm = new Alarm(this, request.deps.clock);
  }

  /** Call this when the attempt's state has changed, since its timeout may have come closer. */
  update(now: number): void {
    this.alarm.update(now);
  }

  clear(): void {
    this.alarm.clear();
  }

  /** Whether the process has just been stalled. A reply may be read before the late timer fires. */
  showsStall(now: number): boolean {
    return this.alarm.overdueMs(now) >= STALL_MS;
  }

  dueAt(): number {
    return this.isCatchingUp ? Number.POSITIVE_INFINITY : Math.min(this.timeoutAt(), this.reviewAt);
  }

  onDue(overdueMs: number): void {
    const { record } = this.attempt;
    const { clock, inBatch } = this.request.deps;
    if (overdueMs >= STALL_MS) {
      record.wasHeldUp = true;
      if (this.gracedSilence !== record.heardAt)
        this.graceEndsAt = clock() + Math.min(overdueMs, MAX_GRACE_MS);
      this.gracedSilence = record.heardAt;
    }
    // Timers run before sockets are read. After two batches, whatever had arrived has been read.
    this.isCatchingUp = true;
    inBatch(() => inBatch(() => this.judge()));
  }

  private judge(): void {
    if (this.attempt.state === 'ended') return;
    const now = this.request.deps.clock();
    this.isCatchingUp = false;
    try {
      if (now >= this.timeoutAt()) this.timeOut(now);
      else if (now >= this.reviewAt) this.review(now);
    } catch (error) {
      this.attempt.abort(error);
    }
    this.alarm.update(now);
  }

  private timeoutAt(): number {
    const { state, record } = this.attempt;
    return Math.max(dueAt(state, this.request.call, record, this.isExtended), this.graceEndsAt);
  }

  private timeOut(now: number): void {
    const { request, attempt } = this;
    const { state, record } = attempt;
    const { call, hooks } = request;
    if (state === 'waiting' && call.stream) this.isExtended ||= this.consult(hooks.extendTimeout) ?? false;
    if (now < this.timeoutAt()) return;
    if (state === 'paused') request.stop(READ_TOO_SLOWLY);
    else if (this.graceEndsAt >= call.deadline && now >= call.deadline) request.stop(PROXY_STALLED);
    else attempt.ended(overdue(state, call, record, now));
  }

  private review(now: number): void {
    const { request, attempt } = this;
    this.reviewAt = now + (attempt.hasCommitted ? REVIEW_MS.streaming : REVIEW_MS.waiting);
    attempt.tell(request.hooks.running, now);
    const error = this.consult(request.hooks.interrupt);
    if (error) attempt.fail(error);
  }

  private consult<Answer>(
    hooks: readonly ((context: PolicyContext, running: Attempt, evaluate: Evaluate) => Answer | undefined)[],
  ): Answer | undefined {
    if (hooks.length === 0) return undefined;
    const context = this.request.context();
    return ask(hooks, context, this.attempt.record, evaluator(this.request.hooks, context));
  }
}
