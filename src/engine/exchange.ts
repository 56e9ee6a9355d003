import type { Dispatcher } from 'undici';
import {
  type Attempt,
  type AttemptOptions,
  BadRequest,
  Body,
  blamesKey,
  type Call,
  detected,
  estimatedUsage,
  type Failure,
  type HeaderMap,
  headerOf,
  type Limits,
  type RawError,
  type Translator,
} from '../core/index.js';
import { Alarm } from '../transport/alarm.js';
import type { Dispatch } from '../transport/transport.js';
import { dueAt, overdue, type Phase, READ_TOO_SLOWLY } from './deadlines.js';
import { ask } from './hooks.js';
import { Inflow } from './inflow.js';
import { outgoing } from './outbound.js';
import type { Reader, Reading } from './reader.js';
import { redact } from './redact.js';
import { type Activity, NO_BODY, type Run } from './request-state.js';
import type { Outlet } from './sink.js';
import { StreamReader } from './stream-reader.js';
import { ErrorReader, WholeReader } from './whole-reader.js';

type Controller = Dispatcher.DispatchController;

// A caller who leaves after this much silence has found a hung provider.
const HUNG_AFTER_MS = 20_000;
// A dead socket shows itself within a round trip. Later than this, the provider had the request.
const STALE_WITHIN_MS = 2000;
const STALE_CODES = new Set(['UND_ERR_SOCKET', 'ECONNRESET', 'EPIPE']);
const CALLED_OFF = new Error('The attempt is over.');
const DRILL_CUT = detected('connection', 'A drill cut this stream.');

/** One attempt on the wire: sends it, times it, feeds its reply to a reader, and ends it exactly once. */
export class Exchange implements Dispatcher.DispatchHandler, Reading, Activity {
  readonly call: Call;
  readonly limits: Limits;
  readonly ended: Promise<Exchange>;
  translator: Translator | undefined;
  isOver = false;
  phase: Phase = 'connecting';
  /** A JSON call's answer. */
  json: Buffer | undefined;
  private resolve!: (exchange: Exchange) => void;
  private readonly alarm: Alarm;
  private readonly promptTokens: number;
  private dispatch: Dispatch | undefined;
  private addsUsage = false;
  private controller: Controller | undefined;
  private status = 0;
  private inflow: Inflow | undefined;
  private isSpared = false;

  constructor(
    private readonly run: Run,
    readonly attempt: Attempt,
    readonly terms: AttemptOptions,
    /** The tokens counted against the provider's limit. */
    readonly reserved: number,
  ) {
    this.call = run.call;
    this.limits = run.deps.config.limits;
    this.promptTokens = attempt.compression?.after ?? attempt.body.roughTokens;
    this.alarm = new Alarm(this, run.deps.clock);
    this.ended = new Promise((resolve) => {
      this.resolve = resolve;
    });
  }

  send(needsFreshSocket: boolean): void {
    const { run, attempt } = this;
    const { inject } = this.terms;
    if (inject && (inject !== 'cut' || !this.call.stream)) {
      return this.fail(
        detected(inject === 'cut' ? 'connection' : inject, 'A drill injected this failure.'),
        true,
      );
    }
    run.track(this);
    this.alarm.update(run.now);
    try {
      const { dispatch, translator, addsUsage } = outgoing(run, attempt);
      this.dispatch = dispatch;
      this.translator = translator;
      this.addsUsage = addsUsage;
      const { provider } = attempt.target;
      const { transport } = run.deps;
      (needsFreshSocket ? transport.freshPool(provider) : transport.pool(provider)).dispatch(dispatch, this);
    } catch (error) {
      // What one wire cannot translate, another target may still take.
      if (!(error instanceof BadRequest)) run.deps.observers.crashed(error);
      this.fail(detected('bad_request', (error as Error).message));
    }
  }

  // What undici tells us.

  onRequestStart(controller: Controller): void {
    if (this.isOver) return controller.abort(CALLED_OFF);
    this.controller = controller;
    this.phase = 'waiting';
  }

  onResponseStart(_controller: Controller, status: number, headers: HeaderMap): void {
    if (status < 200 || this.isOver) return;
    this.status = status;
    this.attempt.headers = headers;
    this.dispatch = undefined;
    if (status >= 300) this.enter('reading-error');
    this.inflow = new Inflow(this.run, this, this.newReader(), headerOf(headers, 'content-encoding'));
  }

  onResponseData(_controller: Controller, chunk: Buffer): void {
    if (!this.isOver) this.inflow?.data(chunk);
  }

  onResponseEnd(): void {
    this.controller = undefined;
    if (this.isOver) this.alarm.clear();
    else this.inflow?.end();
  }

  onResponseError(_controller: Controller, error: Error & { code?: string }): void {
    this.controller = undefined;
    if (this.isOver) return this.alarm.clear();
    const code = error.code ?? (error.cause as { code?: string } | undefined)?.code ?? error.name;
    const fault: RawError = { kind: 'network', code, message: error.message || code };
    if (this.inflow) this.inflow.end(fault);
    else this.fail(fault);
  }

  // What the reader tells us.

  commit(replyId: string | undefined): Outlet {
    this.attempt.replyId = replyId;
    const outlet = this.run.commit(this.attempt, this);
    if (this.call.stream) this.enter('streaming');
    return outlet;
  }

  heard(): void {
    this.attempt.heardAt = this.run.deps.clock();
  }

  pauseFor(outlet: Outlet): void {
    if (this.phase === 'paused') return;
    this.phase = 'paused';
    this.controller?.pause();
    this.inflow?.decoder?.pause();
    outlet.whenDrained(() => {
      if (!this.isOver) this.enter('streaming');
      this.inflow?.decoder?.resume();
      this.controller?.resume();
    });
  }

  succeed(json?: Buffer): void {
    this.json = json;
    this.finish('ok');
  }

  fail(fault: RawError, injected = fault === DRILL_CUT): void {
    if (this.isOver) return;
    const { attempt, run } = this;
    const now = run.deps.clock();
    const clean = fault.kind === 'reply' ? fault : { ...fault, message: redact(fault.message, attempt) };
    let failure = run.deps.classify(clean, attempt.body, now);
    // With the request let go, any of the message may be an echo of it, and only a code can blame the key.
    if (attempt.body === NO_BODY && blamesKey(failure.reason))
      failure = run.deps.classify(clean, Body.of({ said: failure.message }), now);
    const isStale = fault.kind === 'network' && this.dispatch?.reused && STALE_CODES.has(fault.code);
    if (isStale && now - attempt.startedAt < STALE_WITHIN_MS) failure.staleSocket = true;
    if (injected) failure.injected = true;
    this.finish(failure.reason, failure);
  }

  failWith(body: string): void {
    const { status, attempt } = this;
    this.fail({ kind: 'reply', status, headers: attempt.headers ?? {}, body: redact(body, attempt) });
  }

  // What the clock and the run tell us.

  dueAt(): number {
    return dueAt(this.phase, this.call, this.attempt, this.isSpared);
  }

  onDue(): void {
    if (this.isOver) return this.hangUp();
    const { run, phase, call, attempt } = this;
    run.now = run.deps.clock();
    if (phase === 'waiting' && call.stream) this.isSpared ||= this.deservesSparing();
    if (run.now < this.dueAt()) return;
    if (phase === 'paused') run.stop(READ_TOO_SLOWLY);
    else this.breakOff(overdue(phase, call, attempt, run.now));
  }

  cancel(callerLeft: boolean): void {
    const silentMs = this.run.deps.clock() - this.attempt.heardAt;
    if (!callerLeft || this.phase === 'paused' || silentMs < HUNG_AFTER_MS) this.finish('cancelled');
    else this.fail(detected('timeout', `The caller left after ${silentMs} ms of silence.`));
  }

  private deservesSparing(): boolean {
    const { run } = this;
    try {
      return ask(run.pipeline.extendTimeout, run, this.attempt, run.evaluate) ?? false;
    } catch {
      // This runs from a timer. The loop will meet the same error when it chooses, and can answer it.
      return false;
    }
  }

  private enter(phase: Phase): void {
    this.phase = phase;
    this.heard();
    this.alarm.update(this.attempt.heardAt);
  }

  private newReader(): Reader {
    if (this.status >= 300) return new ErrorReader(this);
    if (!this.call.stream) return new WholeReader(this);
    return new StreamReader(this, this.addsUsage, this.terms.inject && DRILL_CUT);
  }

  private breakOff(fault: RawError): void {
    if (this.inflow) this.inflow.cut(fault);
    else this.fail(fault);
  }

  private finish(result: NonNullable<Attempt['result']>, failure?: Failure): void {
    if (this.isOver) return;
    this.isOver = true;
    const { attempt, run } = this;
    const reader = this.inflow?.reader;
    attempt.endedAt = run.deps.clock();
    attempt.result = result;
    attempt.failure = failure;
    const wasBilled =
      attempt.committedAt !== undefined || (result === 'cancelled' && this.phase === 'waiting');
    attempt.usage =
      reader?.usage ?? (wasBilled ? estimatedUsage(this.promptTokens, reader?.outputTokens ?? 0) : undefined);
    this.inflow?.release();
    run.untrack(this);
    // After `[DONE]` the reply is about to end, and a socket that is read to the end can be used again.
    if (result === 'ok' && this.controller) this.enter('lingering');
    else this.hangUp();
    this.resolve(this);
  }

  private hangUp(): void {
    this.alarm.clear();
    this.controller?.abort(CALLED_OFF);
  }
}
