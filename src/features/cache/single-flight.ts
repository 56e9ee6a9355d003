import type { ErrorResponse } from '../../core/index.js';
import type { Running, Sink, StreamFrame, WholeFrame } from '../../engine/sink.js';
import type { Caller } from './caller.js';
import { type StreamTape, streamOn, tapeOf } from './tape.js';

const MAX_BYTES_BEHIND = 4 * 2 ** 20;
const TOO_SLOW: ErrorResponse = {
  status: 503,
  code: 'slow_reader',
  message: 'The answer is incomplete: it was shared with identical calls, and this one read it too slowly.',
};

/** One call to the engine, and the callers who wait for it. It goes on for as long as any of them stays. */
export class SingleFlight implements Sink {
  private readonly callers = new Set<Caller>();
  /** Some of a stream has gone out. */
  hasSent = false;
  /** Ends whatever is being done for the flight, once no caller is left. */
  cancel: ((refusal: ErrorResponse | undefined) => void) | undefined;
  private running: Running | undefined;
  private abandoned: { refusal: ErrorResponse | undefined } | undefined;
  private whole: WholeFrame | undefined;
  private resume: (() => void) | undefined;

  constructor(
    private readonly first: Caller,
    private tape: StreamTape | undefined,
  ) {
    this.join(first);
  }

  /** Whether a newcomer could still be given the whole answer. */
  get isOpen(): boolean {
    return this.tape !== undefined && !this.abandoned;
  }

  get isWaitingOut(): boolean {
    return this.running?.isWaitingOut ?? false;
  }

  get isAbandoned(): boolean {
    return this.abandoned !== undefined;
  }

  /** The tape of all that the engine has said, unless that was too much to keep. */
  get said(): Buffer | undefined {
    return this.whole ? tapeOf(this.whole) : this.tape?.bytes;
  }

  join(caller: Caller): void {
    this.callers.add(caller);
    caller.flight = this;
    caller.onLeave = (refusal) => this.leave(caller, refusal);
    if (!this.hasSent) return;
    for (const frame of streamOn((this.tape as StreamTape).bytes)) this.tell(caller, frame);
    caller.flush(this.wake);
    if (caller.behind === undefined) this.wake();
  }

  /** Ends the answer for all who stayed. */
  deliver(): void {
    this.settle((caller) => {
      this.mark(caller);
      caller.deliver(this.whole);
    });
  }

  /** Gives all who stayed their ending. No one may join after that. */
  settle(end: (caller: Caller) => void): void {
    this.close();
    for (const caller of this.callers) end(caller);
  }

  /** Takes no more callers, and keeps no more of the stream. */
  close(): void {
    this.tape?.release();
    this.tape = undefined;
  }

  follow(running: Running): void {
    this.running = this.first.progress = running;
    this.cancel = (refusal) => running.stop(refusal);
    if (this.abandoned) running.stop(this.abandoned.refusal);
  }

  write(frame: StreamFrame): void {
    this.hasSent = true;
    if (this.tape && !this.tape.append(frame)) this.close();
    for (const caller of this.callers) this.tell(caller, frame);
  }

  /** The fastest reader sets the provider's pace. */
  flush(): boolean {
    let anyKeptUp = false;
    let anyKeepsUp = false;
    for (const caller of this.callers) {
      anyKeptUp ||= caller.behind === undefined;
      caller.flush(this.wake);
      anyKeepsUp ||= caller.behind === undefined;
    }
    if (anyKeptUp)
      for (const caller of this.callers) if ((caller.behind ?? 0) > MAX_BYTES_BEHIND) caller.stop(TOO_SLOW);
    return anyKeepsUp;
  }

  whenDrained(resume: () => void): void {
    this.resume = resume;
  }

  setHeader(name: string, value: string): void {
    for (const { sink } of this.callers) sink.setHeader(name, value);
  }

  // The callers hear of the end only with the engine's report, since a stale answer may yet replace a refusal.
  answer(frame: WholeFrame): void {
    this.whole = frame;
  }

  end(): void {}
  refuse(): void {}

  private tell(caller: Caller, frame: StreamFrame): void {
    this.mark(caller);
    caller.shared = this.running;
    // The engine's own request is the engine's to release.
    if (caller !== this.first) caller.call.body.release();
    caller.write(frame);
  }

  private mark(caller: Caller): void {
    if (caller === this.first) caller.mark('miss');
    else caller.mark('hit', this.running?.serving?.target);
  }

  private readonly wake = (): void => {
    const { resume } = this;
    this.resume = undefined;
    resume?.();
  };

  private leave(caller: Caller, refusal: ErrorResponse | undefined): void {
    this.callers.delete(caller);
    if (this.callers.size > 0) return;
    this.abandoned = { refusal };
    this.cancel?.(refusal);
  }
}
