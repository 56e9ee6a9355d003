import {
  type AnswerWriter,
  type Attempt,
  type Call,
  type EndedRequest,
  type ErrorResponse,
  type Outcome,
  outcomeOf,
  type Progress,
  type Target,
} from '../../core/index.js';
import type { Running, Sink, StreamFrame, WholeFrame } from '../../engine/sink.js';
import { type Entry, makerOf } from './entry.js';
import { streamOn, wholeOn } from './tape.js';

export type Verdict = NonNullable<EndedRequest['cache']>;
export type Ending = Pick<EndedRequest, 'outcome' | 'refusal' | 'endedAt'> & { cache: Verdict };

/** One request on a cached route. Its sink follows this in place of the engine, which may be serving others too. */
export class Caller implements Running {
  readonly fallbacks = [];
  readonly ended: Promise<Ending>;
  /** The engine's work, for the one caller whose attempts those are. */
  progress: Progress | undefined;
  /** The engine's work for whichever caller's stream this one shares. */
  shared: Running | undefined;
  flight: { readonly isWaitingOut: boolean } | undefined;
  /** The bytes written since its socket filled. Undefined while it keeps up. */
  behind: number | undefined;
  onLeave: ((refusal: ErrorResponse | undefined) => void) | undefined;
  cachedFrom: Target | undefined;
  private verdict: Verdict | undefined;
  private hasHeard = false;
  private settle: ((ending: Ending) => void) | undefined;

  constructor(
    readonly call: Call,
    readonly sink: Sink,
    private readonly clock: () => number,
  ) {
    this.ended = new Promise((resolve) => {
      this.settle = resolve;
    });
    sink.follow(this);
  }

  get hasEnded(): boolean {
    return this.settle === undefined;
  }

  get writer(): AnswerWriter {
    return this.shared?.writer ?? this.call.endpoint.writer(this.call);
  }

  get isWaitingOut(): boolean {
    return this.flight?.isWaitingOut ?? false;
  }

  get attempts(): readonly Attempt[] {
    return this.progress?.attempts ?? [];
  }

  get rescues(): Progress['rescues'] {
    return this.progress?.rescues ?? [];
  }

  get children(): Progress['children'] {
    return this.progress?.children ?? [];
  }

  get serving(): Attempt | undefined {
    return this.progress?.serving;
  }

  stop(refusal?: ErrorResponse): void {
    if (this.hasEnded) return;
    if (refusal) this.refuse(refusal);
    else this.finish('cancelled');
    this.onLeave?.(refusal);
  }

  /** Tells the caller where its answer comes from. A second verdict is ignored. */
  mark(verdict: Verdict, maker?: Target, ageMs = 0): void {
    if (this.verdict) return;
    this.verdict = verdict;
    this.sink.setHeader('x-understudy-cache', verdict);
    if (!maker) return;
    this.sink.setHeader('age', String(Math.max(0, Math.floor(ageMs / 1000))));
    this.cachedFrom = maker;
  }

  /** Writes even to a full socket, since the other callers must not wait for this one. */
  write(frame: StreamFrame): void {
    this.hasHeard = true;
    this.sink.write(frame);
    if (this.behind !== undefined) this.behind += frame.raw.length;
  }

  flush(onDrained: () => void): void {
    if (!this.sink.flush() && this.behind === undefined) {
      this.behind = 0;
      this.sink.whenDrained(() => {
        this.behind = undefined;
        onDrained();
      });
    }
  }

  /** Ends with a JSON answer, or with none at the end of a stream. */
  deliver(whole?: WholeFrame): void {
    if (whole) this.sink.answer(whole);
    else this.sink.end();
    this.finish('success');
  }

  replay(entry: Entry, verdict: Verdict): void {
    if (this.hasEnded) return;
    this.mark(verdict, makerOf(entry, this.call.route), this.clock() - entry.madeAt);
    if (!this.call.stream) return this.deliver(wholeOn(entry.answer));
    for (const frame of streamOn(entry.answer)) this.sink.write(frame);
    this.sink.flush();
    this.deliver();
  }

  refuse(refusal: ErrorResponse): void {
    this.mark('miss');
    this.sink.refuse(refusal);
    this.finish(this.hasHeard ? 'failed' : outcomeOf(refusal), refusal);
  }

  private finish(outcome: Outcome, refusal?: ErrorResponse): void {
    this.settle?.({ outcome, refusal, endedAt: this.clock(), cache: this.verdict ?? 'miss' });
    this.settle = undefined;
  }
}
