import type { ErrorResponse } from '../../core/index.js';
import type { ReplayBuffer } from '../../core/replay-buffer.js';
import type { Running, Sink } from '../../engine/sink.js';
import type { Caller } from './caller.js';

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
  private json: Buffer | undefined;
  private resume: (() => void) | undefined;

  constructor(
    private readonly first: Caller,
    private replay: ReplayBuffer | undefined,
  ) {
    this.join(first);
  }

  /** Whether a newcomer could still be given the whole answer. */
  get isOpen(): boolean {
    return this.replay !== undefined && !this.abandoned;
  }

  get isWaitingOut(): boolean {
    return this.running?.isWaitingOut ?? false;
  }

  get isAbandoned(): boolean {
    return this.abandoned !== undefined;
  }

  /** All that the engine has said, unless that was too much to keep. */
  get said(): Buffer | undefined {
    return this.json ?? this.replay?.bytes;
  }

  join(caller: Caller): void {
    this.callers.add(caller);
    caller.flight = this;
    caller.onLeave = (refusal) => this.leave(caller, refusal);
    if (!this.hasSent) return;
    this.tell(caller, (this.replay as ReplayBuffer).bytes);
    if (caller.behind === undefined) this.wake();
  }

  /** Ends the answer for all who stayed. */
  deliver(): void {
    this.settle((caller) => {
      this.mark(caller);
      caller.deliver(this.json);
    });
  }

  /** Gives all who stayed their ending. No one may join after that. */
  settle(end: (caller: Caller) => void): void {
    this.close();
    for (const caller of this.callers) end(caller);
  }

  /** Takes no more callers, and keeps no more of the stream. */
  close(): void {
    this.replay?.release();
    this.replay = undefined;
  }

  follow(running: Running): void {
    this.running = this.first.progress = running;
    this.cancel = (refusal) => running.stop(refusal);
    if (this.abandoned) running.stop(this.abandoned.refusal);
  }

  /** The fastest reader sets the provider's pace. */
  write(events: Buffer): boolean {
    this.hasSent = true;
    if (this.replay && !this.replay.append(events)) this.close();
    let anyKeptUp = false;
    let anyKeepsUp = false;
    for (const caller of this.callers) {
      anyKeptUp ||= caller.behind === undefined;
      this.tell(caller, events);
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
  answer(json: Buffer): void {
    this.json = json;
  }

  end(): void {}
  refuse(): void {}

  private tell(caller: Caller, events: Buffer): void {
    this.mark(caller);
    caller.shared = this.running;
    // The engine's own request is the engine's to release.
    if (caller !== this.first) caller.call.body.release();
    caller.write(events, this.wake);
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
