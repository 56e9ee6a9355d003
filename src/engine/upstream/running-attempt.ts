import {
  type AnswerEvent,
  BadRequest,
  detected,
  type ErrorResponse,
  type Failure,
  type Frame,
  type HeaderMap,
  isFlaw,
  NoCredential,
  type RawError,
  type ReplyEditor,
  ReplyError,
  type ReplyReader,
  settingsIn,
} from '../../core/index.js';
import { type MemoryAccount, OUT_OF_MEMORY } from '../../core/memory.js';
import { wallTime } from '../../transport/clock.js';
import { shortageIn } from '../../transport/shortage.js';
import { dispatchOptions } from '../../transport/transport.js';
import { Seam } from '../answer/seam.js';
import type { Hooks } from '../hooks.js';
import { redact } from '../redact.js';
import type { Cancellable, RequestState } from '../request-state.js';
import { inSlices, takeSlice } from '../slices.js';
import { type AttemptRecord, type PreparedAttempt, recordOf } from './attempt-record.js';
import { AttemptTimer } from './attempt-timer.js';
import { didTheWork, unreadTokens, usageOf } from './billing.js';
import { CallSplitter } from './checks/call-splitter.js';
import { judgeOf } from './checks/judge.js';
import { abandoned } from './deadlines.js';
import { blameDrill, drilled } from './drill.js';
import { editingEvents } from './edit-events.js';
import { type ExchangeListener, HttpExchange } from './http-exchange.js';
import { isErrorStatus, openBody } from './open-body.js';
import { Pace } from './pace.js';
import { passedHeaders } from './raw-body.js';
import { ErrorBody, type ReplyBody, tooLarge } from './reply-body.js';
import { ReplyCheck } from './reply-check.js';
import { RequestWriter } from './request-writer.js';

/**
 * ```text
 * connecting ─► waiting ─► streaming ◄─► paused      Any state can go to `ended`.
 *                  └─► reading-error
 * ```
 * An attempt is `waiting` from when its request goes out until it commits: a stream at its first output, and JSON
 * once it is whole. The caller has had nothing until then, so a failure is invisible. A stream is `paused` while its
 * caller is not keeping up.
 */
export type AttemptState = 'connecting' | 'waiting' | 'reading-error' | 'streaming' | 'paused' | 'ended';

// A dead socket shows itself within a round trip. If a connection breaks later, the provider had the request.
const STALE_WITHIN_MS = 2000;
const MAX_REFERENCES = 256;
const ASSUMED_FINISH: Frame = { events: [{ kind: 'finish', reason: 'stop' }], raw: '' };

const failedSignIn = ({ message, isUnreachable }: NoCredential): RawError => ({
  kind: 'detected',
  reason: isUnreachable ? 'connection' : 'auth',
  message,
  isUnreachable,
});

/** The life of one attempt: it sends the request, takes the reply's frames, commits, and ends. */
export class RunningAttempt implements ExchangeListener, Cancellable {
  readonly record: AttemptRecord;
  state: AttemptState = 'connecting';
  private readonly writer: RequestWriter;
  private readonly exchange: HttpExchange;
  private readonly timer: AttemptTimer;
  private readonly check: ReplyCheck;
  private readonly splitter: CallSplitter | undefined;
  /** Set where the reply is to extend the answer so far. */
  private readonly seam: Seam | undefined;
  private readonly promptTokens: number;
  private reader: ReplyReader | undefined;
  /** Set where the request was sent in the plain form. */
  private editReply: ReplyEditor | undefined;
  private body: ReplyBody | undefined;
  private pace: Pace | undefined;
  private status = 0;
  /** The frames that wait for the commit, or for a doubt about the reply's ending to pass, and their size. */
  private held: Frame[] = [];
  private heldBytes = 0;
  /** The bytes that are counted against `max_buffered`. */
  private charged = 0;
  private outcome: 'ok' | 'cancelled' | Failure = 'cancelled';
  private settle: { resolve(isWhole: boolean): void; reject(bug: unknown): void } | undefined;

  constructor(
    private readonly request: RequestState,
    private readonly prepared: PreparedAttempt,
  ) {
    const context = request.context();
    this.writer = new RequestWriter(prepared, context);
    this.record = recordOf(request, prepared, this.writer, context.now);
    this.promptTokens = prepared.compression?.after ?? prepared.body.roughTokens;
    this.exchange = new HttpExchange(this, request.deps.inBatch);
    const judge = judgeOf(request.call, prepared.body);
    this.check = new ReplyCheck(request.plan, judge, prepared.join !== undefined);
    this.splitter = judge && new CallSplitter();
    this.seam = prepared.join && new Seam(prepared.join);
    this.timer = new AttemptTimer(request, this);
  }

  get hasCommitted(): boolean {
    return this.record.committedAt !== undefined;
  }

  get hasAnswer(): boolean {
    return this.check.hasAnswer;
  }

  private get hasEnded(): boolean {
    return this.state === 'ended';
  }

  /** Resolves to whether the reply was whole, and rejects if the proxy's own code threw. `conclude` must follow. */
  run(): Promise<boolean> {
    const { request, record } = this;
    const { passed } = this.prepared.choice;
    request.begin(this, passed && { from: passed.target, to: record.target, reason: passed.reason });
    this.tell(request.hooks.started, record.startedAt);
    this.timer.update(record.startedAt);
    return new Promise((resolve, reject) => {
      this.settle = { resolve, reject };
      this.send();
    });
  }

  /** Records how the attempt ended, or that a policy rejected its answer, and tells the observers and learners. */
  conclude(rejection: Failure | undefined): void {
    const { request, record } = this;
    this.end('cancelled');
    const outcome = rejection ?? this.outcome;
    record.endedAt = request.deps.clock();
    record.result = typeof outcome === 'string' ? outcome : outcome.reason;
    record.failure = typeof outcome === 'string' ? undefined : outcome;
    request.end(this);
    try {
      if (rejection) request.delivery.reject(record);
      request.deps.observers.attemptEnded(request.call, record);
      this.tell(request.hooks.ended, record.endedAt);
    } finally {
      if (record.probe)
        request.learn({
          kind: 'probe-ended',
          breakerKey: record.target.breakerKey,
          startedAt: record.startedAt,
        });
    }
  }

  /** Tells the learners of a step in the attempt's life, and applies what they learn. */
  tell(hooks: Hooks['started'], now: number): void {
    const { request, record } = this;
    const context = request.context(now);
    for (const hook of hooks) {
      const learned = hook(context, record);
      if (!learned) continue;
      if ('kind' in learned && learned.kind === 'probe-began') record.probe = true;
      request.learn(learned);
    }
  }

  // Sending the request.

  private async send(): Promise<void> {
    const { record, writer } = this;
    const { attempts, deps, call } = this.request;
    const { provider } = record.target;
    const { inject } = this.prepared;
    try {
      const steps = writer.httpRequest(deps.forwardedHeaders);
      // An await here would keep the parsed histories of all the requests in a batch alive together.
      const first = takeSlice(steps, deps.clock);
      const http = first.done ? first.value : await inSlices(steps, deps.clock, () => !this.hasEnded);
      if (!http) return;
      const { prompt, rewritten } = writer;
      const reader = writer.dialect.reader(writer.upstream, prompt);
      this.editReply = rewritten?.replyEditor();
      this.reader = this.editReply ? editingEvents(reader, this.editReply) : reader;
      if (rewritten) this.check.judge?.noteSentTools(rewritten.prompt.tools);
      record.leftOut = writer.leftOut;
      record.body.trim();
      if (rewritten?.load) await rewritten.load();
      // A signature covers the final bytes and the time, so each attempt has its own.
      if (record.key.credential) await record.key.credential.authorize({ ...http, origin: provider.origin });
      if (this.hasEnded) return;
      // An upload cannot be sent twice, so it takes no socket that may have gone stale.
      const needsFreshSocket = http.upload !== undefined || attempts.at(-2)?.failure?.staleSocket === true;
      const pool = needsFreshSocket ? deps.transport.freshPool(provider) : deps.transport.pool(provider);
      this.exchange.send(
        inject ? drilled(pool, inject, call.stream, () => this.hasCommitted, deps.inBatch) : pool,
        dispatchOptions(provider.origin, http),
      );
    } catch (error) {
      if (error instanceof NoCredential) this.fail(failedSignIn(error));
      // What one dialect cannot write, another target may still take.
      else if (error instanceof BadRequest) this.fail(detected('bad_request', error.message));
      else this.abort(error);
    }
  }

  // What the HTTP exchange reports.

  connected(): void {
    this.state = 'waiting';
  }

  responded(status: number, headers: HeaderMap): void {
    const { call, deps } = this.request;
    const { limits } = deps.config;
    this.status = status;
    this.record.headers = headers;
    try {
      this.body = isErrorStatus(status, call)
        ? new ErrorBody(limits.maxErrorBody)
        : openBody(call, this.writer, this.reader as ReplyReader, headers, limits, this.onFrame);
      if (status >= 300) this.enter('reading-error');
    } catch (error) {
      this.abort(error);
    }
  }

  data(chunk: Buffer): void {
    if (this.hasEnded) return;
    try {
      this.body?.push(chunk);
    } catch (error) {
      return this.failToRead(error);
    }
    try {
      if (!this.hasEnded && this.hasCommitted && !this.request.delivery.flush()) this.pause();
      if (!this.hasEnded) this.charge();
    } catch (error) {
      this.abort(error);
    }
  }

  /** No more bytes will come, or will be waited for. What has come is still read, and may be the whole answer. */
  ended(cut?: RawError, isStale?: boolean): void {
    if (this.hasEnded) return;
    if (!this.body) return cut && this.fail(cut, isStale);
    let isClean: boolean;
    try {
      isClean = this.body.end(cut);
    } catch (error) {
      return this.failToRead(error);
    }
    try {
      if (!this.hasEnded) this.endReply(cut, isClean);
    } catch (error) {
      this.abort(error);
    }
  }

  starved(error: ErrorResponse): void {
    if (!this.hasEnded) this.request.stop(error);
  }

  // Taking the reply's frames.

  /** The proxy's own exceptions stop here, so that whatever else the body throws is the reply's fault. */
  private readonly onFrame = (frame: Frame, text: string): boolean => {
    try {
      this.take(this.splitter?.edit(frame) ?? frame, text);
    } catch (error) {
      this.abort(error);
    }
    return !this.hasEnded;
  };

  /** `ReplyCheck` judges every event before the caller can have it. A frame that shows a failure is never passed on. */
  private take(frame: Frame, text: string): void {
    const { check } = this;
    const { events } = frame;
    let isProgress = false;
    let isLast = false;
    for (const event of events) {
      if (event.kind === 'error') return this.fail(event.error ?? text);
      const error = check.read(event);
      if (error) {
        // A reply that is no answer is billed all the same.
        for (const other of events) if (other.kind === 'usage') check.read(other);
        return this.fail(error);
      }
      if (event.kind === 'end') isLast = true;
      else if (event.kind === 'start' || event.kind === 'reference' || event.kind === 'session-data')
        this.remember(event);
      else isProgress ||= event.kind !== 'usage';
    }
    if (isProgress) this.progressed();
    if (isLast) return this.endReply(undefined, true, frame);
    if (this.seam) return this.pass({ events: this.seam.edit(events) }, text.length);
    const only = events[0];
    if (events.length > 1 || only?.kind !== 'usage' || !only.isUnasked) this.pass(frame, text.length);
  }

  /** Gives a frame to the caller, or holds it until the commit. An ending that is in doubt is held too. */
  private pass(frame: Frame, size: number): void {
    const { check, request, hasCommitted } = this;
    const isInDoubt = request.call.stream && check.isInDoubt(frame.events);
    if (hasCommitted && !isInDoubt && this.held.length === 0) return request.delivery.add(frame);
    // When a server sends JSON for a stream, the comments and blank lines before it are dropped.
    if (frame.raw === undefined && this.held.every(({ events }) => events.length === 0)) this.held = [frame];
    else this.held.push(frame);
    if (!request.call.stream) return;
    this.heldBytes += frame.raw?.length ?? size;
    const isTooMuch = this.heldBytes > request.deps.config.limits.maxHeld;
    if (hasCommitted) return isInDoubt && !isTooMuch ? undefined : this.release();
    if (!isInDoubt && (this.seam ? this.seam.isProven : check.canCommit)) this.commit();
    else if (isTooMuch) throw tooLarge('What came before the first token', 'max_held');
  }

  private release(): void {
    for (const frame of this.held) this.request.delivery.add(frame);
    this.held = [];
    this.heldBytes = 0;
  }

  /** From here on, this attempt's answer is the caller's. */
  private commit(): void {
    const { request, record, held, reader } = this;
    this.held = [];
    this.heldBytes = 0;
    record.committedAt = request.deps.clock();
    if (request.call.stream) {
      this.enter('streaming');
      this.pace = new Pace(this.check.outputTokens);
    }
    if (reader?.raw) request.delivery.setHead(this.status, passedHeaders(record.headers ?? {}, reader.raw));
    request.commit(record, held);
    this.tell(request.hooks.committed, record.committedAt);
    if (!request.call.stream) return;
    this.check.judge?.noteRequest();
    request.releaseBodies();
  }

  /** Decides whether the reply was whole. `last` is the frame that said that it was over, if one did. */
  private endReply(cut: RawError | undefined, isClean: boolean, last?: Frame): void {
    const { check, record, seam } = this;
    if (!check.finish && isClean && !record.target.requiresFinishReason) {
      this.assumeFinish();
      if (this.hasEnded) return;
    }
    const error = check.verdict(cut, isClean);
    if (error) return this.fail(error);
    if (seam) this.pass({ events: [...seam.edit(last?.events ?? []), ...seam.end()] }, 0);
    else if (last) this.pass(last, 0);
    const silence = check.emptyReason();
    // A filter that stops a stream after its commit is told by the finish reason.
    const isTold = this.hasCommitted && check.finish?.reason !== 'stop';
    if (silence && !isTold) return this.failForSilence(silence);
    if (this.hasCommitted) this.release();
    else this.commit();
    this.end('ok');
  }

  /** The plain form checks an answer at its finish, and may have held all of it back until then. */
  private assumeFinish(): void {
    const { editReply, check } = this;
    const frame = editReply ? { events: ASSUMED_FINISH.events.flatMap(editReply) } : ASSUMED_FINISH;
    if (check.hasOutput || frame.events.some(({ kind }) => kind !== 'finish')) this.take(frame, '');
  }

  /** A reply that the caller has had none of is set aside, to be delivered if no try does better. */
  private failForSilence(error: RawError): void {
    const { delivery } = this.request;
    if (!this.hasCommitted) {
      delivery.putAside(this.record, this.held);
    } else if (!delivery.sentToClient) {
      this.release();
      delivery.reject(this.record);
    }
    this.fail(error);
  }

  /** Keeps the reply's names for itself, and what a later request may refer to. */
  private remember(event: AnswerEvent): void {
    const { record, request } = this;
    if (event.kind === 'start') record.reply = { id: event.id, model: event.model };
    if (event.kind === 'reference' && record.references.length < MAX_REFERENCES) {
      record.references = [...record.references, event.name];
    }
    if (event.kind === 'session-data') {
      request.learn(request.deps.state.sessionDataOf(request.call.client).entry(event.name, event.text));
    }
  }

  private progressed(): void {
    const { record, pace } = this;
    const now = this.request.deps.clock();
    const gapMs = now - record.heardAt;
    if (gapMs === 0) return;
    record.heardAt = now;
    record.wasHeldUp ||= this.timer.showsStall(now);
    if (!pace) return;
    if (gapMs > record.longestPauseMs) record.longestPauseMs = gapMs;
    record.msPerToken = pace.add(gapMs, this.check.outputTokens) ?? record.msPerToken;
  }

  private get memory(): MemoryAccount {
    return this.request.call.memory ?? this.request.deps.memory;
  }

  /** Counts the bytes that the reply holds in memory. */
  private charge(): void {
    const { request } = this;
    const { maxBuffered, maxReply } = request.deps.config.limits;
    const kept = this.hasCommitted ? request.delivery.held : 0;
    if (kept > maxReply) throw tooLarge('The answer', 'max_reply');
    const held = (this.body?.held ?? 0) + this.heldBytes + kept;
    if (held === this.charged) return;
    // Replies may go past the limit that requests have, so that a request which was let in can finish.
    if (this.memory.change(held - this.charged, maxBuffered + maxReply)) this.charged = held;
    else request.stop(OUT_OF_MEMORY);
  }

  private pause(): void {
    if (this.state === 'paused') return;
    this.state = 'paused';
    this.record.wasHeldUp = true;
    this.exchange.pause();
    this.request.delivery.whenDrained(() => {
      if (!this.hasEnded) this.enter('streaming');
      this.exchange.resume();
    });
  }

  private enter(state: AttemptState): void {
    this.state = state;
    this.progressed();
    this.timer.update(this.record.heardAt);
  }

  // The ways to end.

  cancel(callerLeft: boolean): void {
    const now = this.request.deps.clock();
    const error = callerLeft && !this.timer.showsStall(now) && abandoned(this.state, this.record, now);
    if (error) this.fail(error);
    else this.end('cancelled');
  }

  /** The provider has failed. A string is its own error text. */
  fail(given: RawError | string, isStale?: boolean): void {
    if (this.hasEnded) return;
    const { record, request, status } = this;
    const { inject } = this.prepared;
    const now = request.deps.clock();
    const error: RawError =
      typeof given === 'string'
        ? { kind: 'reply', status, headers: record.headers ?? {}, body: redact(given, record) }
        : given.kind === 'reply'
          ? { ...given, body: redact(given.body, record) }
          : { ...given, message: redact(given.message, record) };
    try {
      const failure = request.deps.classify(
        inject ? blameDrill(error, inject) : error,
        settingsIn(request.call.endpoint, record.body),
        wallTime(now),
        record.target.provider.errorRules,
      );
      if (isStale && now - record.startedAt < STALE_WITHIN_MS) failure.staleSocket = true;
      if (this.hasCommitted && this.check.judge && isFlaw(failure.reason))
        request.delivery.noteFlaw(this.check.judge.flawFor(failure.reason));
      this.end(failure, error);
    } catch (bug) {
      this.abort(bug);
    }
  }

  /** The body or its reader threw. A reply that they can make no sense of is the provider's failure. */
  private failToRead(error: unknown): void {
    if (error instanceof ReplyError || shortageIn(error)) this.abort(error);
    else this.fail(detected('server_error', `The reply could not be read: ${(error as Error).message}`));
  }

  /** The proxy's own code threw. Only a `ReplyError` is held against the provider. */
  abort(error: unknown): void {
    if (error instanceof ReplyError) return this.fail(error.fault);
    const shortage = shortageIn(error);
    if (shortage) return this.starved(shortage);
    if (this.hasEnded) return this.request.deps.observers.crashed(error);
    // The loop reports the bug, and answers the caller with a 500.
    this.settle?.reject(error);
    this.end('cancelled');
  }

  private end(outcome: 'ok' | 'cancelled' | Failure, error?: RawError): void {
    if (this.hasEnded) return;
    const { request, record, check } = this;
    const wasBilled = this.wasBilled(error);
    this.state = 'ended';
    this.outcome = outcome;
    this.timer.clear();
    this.exchange.close(outcome === 'ok');
    this.memory.change(-this.charged);
    this.settle?.resolve(outcome === 'ok');
    if (!wasBilled) return;
    const unread = check.finish ? 0 : unreadTokens(request.call, record, this.body?.held ?? 0);
    record.usage = usageOf(check, this.promptTokens, unread);
  }

  private wasBilled(error: RawError | undefined): boolean {
    const { check, record } = this;
    if (this.hasCommitted || check.usage || check.finish) return true;
    if (this.state !== 'waiting' || !didTheWork(error)) return false;
    const brokeAtOnce =
      error?.kind === 'network' &&
      !this.body &&
      this.request.deps.clock() - record.startedAt < STALE_WITHIN_MS;
    return !brokeAtOnce;
  }
}
