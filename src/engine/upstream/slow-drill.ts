import type { HeaderMap, RawError } from '../../core/index.js';
import type { CallListener } from './upstream-call.js';

const SLOW_MS = 8000;
const TRICKLE_MS = 500;
/** What a trickle lets through at a time, where no blank line ends an event sooner. */
const MAX_PIECE = 1024;

/** Stands between a call and its listener, and makes the reply late, or hands it on an event at a time. */
export class SlowDrill implements CallListener {
  private readonly steps: (() => void)[] = [];
  private timer: NodeJS.Timeout | undefined;

  constructor(
    private readonly listener: CallListener,
    private readonly isTrickle: boolean,
    /** The call is paused while there is a backlog, which bounds that. */
    private readonly flow: (isOn: boolean) => void,
  ) {
    if (!isTrickle) this.timer = setTimeout(this.next, SLOW_MS);
  }

  connected(): void {
    this.listener.connected();
  }

  responded(status: number, headers: HeaderMap): void {
    this.queue(() => this.listener.responded(status, headers));
  }

  data(chunk: Buffer): void {
    for (let rest = chunk; rest.length > 0; ) {
      const blank = rest.indexOf('\n\n');
      const piece = this.isTrickle ? rest.subarray(0, blank < 0 ? MAX_PIECE : blank + 2) : rest;
      rest = rest.subarray(piece.length);
      this.queue(() => this.listener.data(piece));
    }
    if (this.steps.length > 0) this.flow(false);
  }

  ended(error?: RawError, isStale?: boolean): void {
    this.queue(() => this.listener.ended(error, isStale));
  }

  close(): void {
    clearTimeout(this.timer);
    this.steps.length = 0;
  }

  private queue(step: () => void): void {
    this.steps.push(step);
    if (!this.timer) this.next();
  }

  private readonly next = (): void => {
    const due = this.steps.splice(0, this.isTrickle ? 1 : this.steps.length);
    this.timer = this.isTrickle && due.length > 0 ? setTimeout(this.next, TRICKLE_MS) : undefined;
    for (const step of due) step();
    if (due.length > 0 && this.steps.length === 0) this.flow(true);
  };
}
