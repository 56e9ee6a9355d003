import {
  type AnswerEvent,
  detected,
  estimatedUsage,
  type Failure,
  type Frame,
  type HeaderMap,
  type RawError,
  type ReplyReader,
} from '../../core/index.js';
import type { Alarm } from '../../transport/alarm.js';
import { wallTime } from '../../transport/clock.js';
import type { Hooks } from '../hooks.js';
import { redact } from '../redact.js';
import type { Cancellable, RequestState } from '../request-state.js';
import { type AttemptRecord, orderOf, type Prepared, recordOf } from './attempt-record.js';
import { AttemptTimer, type Timed } from './attempt-timer.js';
import { CommitGate, type GateListener } from './commit-gate.js';
import { abandoned, type Phase } from './deadlines.js';
import { makeReady, whyUnready } from './dispatch.js';
import { dispatchOf, type Order, type Outgoing } from './outgoing.js';
import { Pace } from './pace.js';
import { ReplyCheck } from './reply-check.js';
import { type PumpListener, ReplyPump } from './reply-pump.js';
import { SlowDrill } from './slow-drill.js';
import { type CallListener, UpstreamCall } from './upstream-call.js';

export type { Prepared };

// A dead socket shows itself within a round trip. Later than this, the provider had the request.
const STALE_WITHIN_MS = 2000;
const MAX_REFERENCES = 256;
const DRILL_CUT = detected('connection', 'A drill cut this stream.');

/** One attempt, from its start to its end. It joins the parts that do the work, and alone writes its record. */
export class RunningAttempt implements CallListener, GateListener, PumpListener, Timed, Cancellable {
  readonly record: AttemptRecord;
  isOver = false;
  phase: Phase = 'connecting';
  private readonly order: Order;
  private readonly call: UpstreamCall;
  private readonly check: ReplyCheck;
  private readonly gate: CommitGate;
  private readonly alarm: Alarm;
  private readonly promptTokens: number;
  private readonly drill: SlowDrill | undefined;
  private pace: Pace | undefined;
  private reader: ReplyReader | undefined;
  private pump: ReplyPump | undefined;
  private status = 0;
  private outcome: 'ok' | 'cancelled' | Failure = 'cancelled';
  private resolve: ((isWhole: boolean) => void) | undefined;

  constructor(
    private readonly request: RequestState,
    private readonly prepared: Prepared,
  ) {
    const { deps, call, plan } = request;
    const { target } = prepared.choice;
    const context = request.context();
    this.order = orderOf(prepared, context);
    this.record = recordOf(request, prepared, this.order, context.now);
    this.promptTokens = prepared.compression?.after ?? prepared.body.roughTokens;
    if (prepared.inject === 'slow' || prepared.inject === 'trickle') {
      const flow = (isOn: boolean) => (isOn ? this.call.resume() : this.call.pause());
      this.drill = new SlowDrill(this, prepared.inject === 'trickle' && call.stream, flow);
    }
    this.call = new UpstreamCall(this.drill ?? this, deps.inBatch);
    this.check = new ReplyCheck(plan);
    this.gate = new CommitGate(
      this,
      this.check,
      deps.config.limits,
      call.stream,
      target.requiresFinishReason,
    );
    this.alarm = new AttemptTimer(request, this).alarm;
  }

  get hasCommitted(): boolean {
    return this.record.committedAt !== undefined;
  }

  get hasAnswer(): boolean {
    return this.check.hasAnswer;
  }

  /** Resolves when the reply is over, to whether it was whole. `conclude` must follow, whatever happens. */
  run(): Promise<boolean> {
    const { request, record, order } = this;
    const { inject, choice } = this.prepared;
    const ended = new Promise<boolean>((resolve) => {
      this.resolve = resolve;
    });
    request.begin(
      this,
      choice.passed && { from: choice.passed.target, to: record.target, reason: choice.passed.reason },
    );
    this.learn(request.hooks.started, record.startedAt);
    this.alarm.update(record.startedAt);
    try {
      if (inject && inject !== 'slow' && inject !== 'trickle' && (inject !== 'cut' || !request.call.stream)) {
        this.fail(detected(inject === 'cut' ? 'connection' : inject, 'A drill injected this failure.'));
      } else {
        const ready = makeReady(order, request.deps, this);
        if (ready instanceof Promise)
          ready
            .then((outgoing) => outgoing && this.send(outgoing))
            .catch((error) => this.fail(whyUnready(error, request.deps)));
        else this.send(ready);
      }
    } catch (error) {
      this.fail(whyUnready(error, request.deps));
    }
    return ended;
  }

  /** Records how it ended, or that its answer was rejected, and gives back what it took. */
  conclude(rejection: Failure | undefined): void {
    const { request, record } = this;
    this.finish('cancelled');
    const outcome = rejection ?? this.outcome;
    record.endedAt = request.deps.clock();
    record.result = typeof outcome === 'string' ? outcome : outcome.reason;
    record.failure = typeof outcome === 'string' ? undefined : outcome;
    request.end(this);
    try {
      if (rejection) request.delivery.reject(record);
      request.deps.observers.attemptEnded(request.call, record);
      this.learn(request.hooks.ended, record.endedAt);
    } finally {
      if (record.probe)
        request.learn({ kind: 'probe-ended', breakerKey: record.target.breakerKey, at: record.endedAt });
    }
  }

  cancel(callerLeft: boolean): void {
    const error = callerLeft && abandoned(this.phase, this.record, this.request.deps.clock());
    if (error) this.fail(error);
    else this.finish('cancelled');
  }

  // What the HTTP call tells us.

  connected(): void {
    this.phase = 'waiting';
  }

  responded(status: number, headers: HeaderMap): void {
    this.status = status;
    this.record.headers = headers;
    this.pump = new ReplyPump(this, this.request, this.gate, this.order, this.reader as ReplyReader, status);
    if (status >= 300) this.enter('reading-error');
  }

  data(chunk: Buffer): void {
    this.pump?.read(chunk);
  }

  ended(error?: RawError, isStale?: boolean): void {
    if (this.pump) this.pump.read(undefined, error);
    else if (error) this.fail(error, undefined, isStale);
  }

  // What the gate tells us.

  noted(event: AnswerEvent): void {
    const { record, request } = this;
    if (event.kind === 'start' && event.isStored) record.replyId = event.id;
    if (event.kind === 'reference' && record.references.length < MAX_REFERENCES) {
      record.references = [...record.references, event.name];
    }
    if (event.kind === 'session-data') {
      request.learn(request.deps.state.sessionDataOf(request.call.client).entry(event.name, event.text));
    }
  }

  progressed(): void {
    const { record, pace } = this;
    const gapMs = this.request.deps.clock() - record.heardAt;
    if (gapMs === 0) return;
    record.heardAt += gapMs;
    if (!pace) return;
    if (gapMs > record.longestPauseMs) record.longestPauseMs = gapMs;
    record.msPerToken = pace.add(gapMs, this.check.outputTokens) ?? record.msPerToken;
  }

  commit(frames: readonly Frame[]): void {
    const { request, record } = this;
    record.committedAt = request.deps.clock();
    if (request.call.stream) this.enter('streaming');
    if (request.call.stream) this.pace = new Pace(this.check.outputTokens);
    request.commit(record, frames);
    this.learn(request.hooks.committed, record.committedAt);
    if (this.prepared.inject === 'cut') this.fail(DRILL_CUT);
  }

  deliver(frame: Frame): void {
    this.request.delivery.add(frame);
  }

  succeed(): void {
    this.finish('ok');
  }

  fail(given: RawError | string, setAside?: readonly Frame[], isStale?: boolean): void {
    if (this.isOver) return;
    const { record, request, status } = this;
    const now = request.deps.clock();
    const error: RawError =
      typeof given === 'string'
        ? { kind: 'reply', status, headers: record.headers ?? {}, body: redact(given, record) }
        : given.kind === 'reply'
          ? { ...given, body: redact(given.body, record) }
          : { ...given, message: redact(given.message, record) };
    const failure = request.deps.classify(error, record.body, wallTime(now));
    if (isStale && now - record.startedAt < STALE_WITHIN_MS) failure.staleSocket = true;
    if (given === DRILL_CUT || (this.prepared.inject && !this.reader)) failure.injected = true;
    if (setAside) request.delivery.putAside(record, setAside);
    this.finish(failure);
  }

  lasted(now: number): void {
    this.learn(this.request.hooks.running, now);
  }

  private send({ request: http, reader, leftOut }: Outgoing): void {
    if (this.isOver) return;
    const { record } = this;
    const { attempts, deps } = this.request;
    const { provider } = record.target;
    // An upload cannot be sent twice, so it takes no socket that may have gone stale.
    const needsFreshSocket = http.upload !== undefined || attempts.at(-2)?.failure?.staleSocket === true;
    this.reader = reader;
    if (leftOut) record.leftOut = leftOut;
    record.body.trim();
    const pool = needsFreshSocket ? deps.transport.freshPool(provider) : deps.transport.pool(provider);
    this.call.send(pool, dispatchOf(provider.origin, http));
  }

  pause(): void {
    if (this.phase === 'paused') return;
    this.phase = 'paused';
    this.record.wasHeldUp = true;
    this.call.pause();
    this.request.delivery.whenDrained(() => {
      if (!this.isOver) this.enter('streaming');
      this.call.resume();
    });
  }

  private enter(phase: Phase): void {
    this.phase = phase;
    this.progressed();
    this.alarm.update(this.record.heardAt);
  }

  private learn(hooks: Hooks['started'], now: number): void {
    const { request, record } = this;
    const context = request.context(now);
    for (const hook of hooks) {
      const learned = hook(context, record);
      if (!learned) continue;
      if ('kind' in learned && learned.kind === 'probe-began') record.probe = true;
      request.learn(learned);
    }
  }

  private finish(outcome: 'ok' | 'cancelled' | Failure): void {
    if (this.isOver) return;
    const { record, check } = this;
    this.isOver = true;
    this.outcome = outcome;
    const wasBilled =
      this.hasCommitted ||
      check.finish !== undefined ||
      (outcome === 'cancelled' && this.phase === 'waiting');
    record.usage =
      check.usage ?? (wasBilled ? estimatedUsage(this.promptTokens, check.outputTokens) : undefined);
    // The count that opens a stream is all that one which was cut has.
    if (check.usage && !check.finish && check.usage.completion < check.outputTokens) {
      record.usage = { ...check.usage, completion: Math.ceil(check.outputTokens), estimated: true };
    }
    this.alarm.clear();
    this.drill?.close();
    this.call.close(outcome === 'ok');
    this.pump?.close();
    this.resolve?.(outcome === 'ok');
  }
}
