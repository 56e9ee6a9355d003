// Drills. A drilled attempt gets a dispatcher that misbehaves, and is otherwise made like any other.
import type { Dispatcher } from 'undici';
import {
  type Attempt,
  type Chaos,
  cooldownId,
  type HeaderMap,
  type RawError,
  type Reason,
  ReplyError,
  type StateEvent,
} from '../../core/index.js';
import type { Batch } from '../../transport/batch.js';

type Fault = Chaos['faults'][number];
type Controller = Dispatcher.DispatchController;
type Handler = Dispatcher.DispatchHandler;
type Pool = Pick<Dispatcher, 'dispatch'>;

const SLOW_MS = 8000;
const TRICKLE_MS = 500;
/** The most bytes that are handed on at a time, where no blank line ends an event sooner. */
const MAX_PIECE = 1024;

const injected = (reason: Reason, message: string) =>
  new ReplyError({ kind: 'detected', reason, message, injected: true });

/** Wraps a pool so that its one request meets the fault. A `cut` waits until `isCutDue` says so. */
export function drilled(
  pool: Pool,
  fault: Fault,
  isStream: boolean,
  isCutDue: () => boolean,
  inBatch: Batch,
): Pool {
  return {
    dispatch(options, handler) {
      if (fault === 'slow' || fault === 'trickle' || (fault === 'cut' && isStream)) {
        return pool.dispatch(
          options,
          new SpoiledReply(handler, isStream ? fault : 'slow', isCutDue, inBatch),
        );
      }
      throw injected(fault === 'cut' ? 'connection' : fault, 'A drill injected this failure.');
    },
  };
}

/** A timeout is the drill's doing if the drill was slowing the reply. */
export function blameDrill(error: RawError, fault: Fault): RawError {
  if (error.kind !== 'detected' || error.reason !== 'timeout' || (fault !== 'slow' && fault !== 'trickle'))
    return error;
  return { ...error, message: `${error.message} A drill slowed this reply.`, injected: true };
}

/**
 * Whether a request's event would carry a made-up failure to other routes. Breakers and degradations belong to one
 * route, but every route shares a key's cooldown and what is learned about a model.
 */
export function spreadsDrill(event: StateEvent, attempts: readonly Attempt[]): boolean {
  if (event.kind === 'learned') return attempts.some(({ failure }) => failure?.injected);
  if (event.kind !== 'cooldown') return false;
  const latest = attempts.findLast(({ target, key }) =>
    event.id.startsWith(cooldownId(target.provider, key)),
  );
  return latest?.failure?.injected === true;
}

/** Hands a real reply on late, or one event at a time. It is also the controller that its handler sees. */
class SpoiledReply implements Handler, Controller {
  private readonly backlog: (() => void)[] = [];
  private source: Controller | undefined;
  private timer: NodeJS.Timeout | undefined;
  private isWaiting = false;
  aborted = false;
  paused = false;
  reason: Error | null = null;

  constructor(
    private readonly handler: Handler,
    private readonly fault: 'slow' | 'trickle' | 'cut',
    private readonly isCutDue: () => boolean,
    private readonly inBatch: Batch,
  ) {}

  onRequestStart(source: Controller, context: unknown): void {
    this.source = source;
    if (this.fault === 'slow') this.wait(SLOW_MS);
    this.handler.onRequestStart?.(this, context);
  }

  onResponseStart(_source: Controller, status: number, headers: HeaderMap): void {
    this.queue(() => this.handler.onResponseStart?.(this, status, headers));
  }

  onResponseData(source: Controller, chunk: Buffer): void {
    for (let rest = chunk; rest.length > 0; ) {
      const piece = this.fault === 'slow' ? rest : firstEvent(rest);
      rest = rest.subarray(piece.length);
      this.queue(() => this.handler.onResponseData?.(this, piece));
    }
    // Pausing the source bounds the backlog.
    if (this.backlog.length > 0) source.pause();
  }

  onResponseEnd(): void {
    this.source = undefined;
    this.queue(() => this.handler.onResponseEnd?.(this, {}));
  }

  onResponseError(_source: Controller, error: Error): void {
    this.source = undefined;
    this.queue(() => this.handler.onResponseError?.(this, error));
  }

  abort(reason: Error): void {
    this.aborted = true;
    this.reason = reason;
    clearTimeout(this.timer);
    this.backlog.length = 0;
    this.source?.abort(reason);
  }

  pause(): void {
    this.paused = true;
  }

  resume(): void {
    this.paused = false;
    this.handOn();
  }

  private queue(step: () => void): void {
    if (this.aborted) return;
    this.backlog.push(step);
    this.handOn();
  }

  private handOn(): void {
    while (!this.isWaiting && !this.paused && !this.aborted) {
      if (this.fault === 'cut' && this.isCutDue()) return this.cut();
      const step = this.backlog.shift();
      if (!step) return this.source?.resume();
      step();
      // The handler reads a piece in the next batch, and only then can it show that a cut is due.
      if (this.fault !== 'slow') this.wait(this.fault === 'trickle' ? TRICKLE_MS : 0);
    }
  }

  private wait(ms: number): void {
    const wake = () => {
      this.isWaiting = false;
      this.handOn();
    };
    this.isWaiting = true;
    if (ms === 0) this.inBatch(wake);
    else if (!this.aborted) this.timer = setTimeout(wake, ms);
  }

  private cut(): void {
    const error = injected('connection', 'A drill cut this stream.');
    this.abort(error);
    this.handler.onResponseError?.(this, error);
  }
}

function firstEvent(bytes: Buffer): Buffer {
  const start = bytes.subarray(0, MAX_PIECE);
  const blank = /\n\r?\n/.exec(start.toString('latin1'));
  return blank ? start.subarray(0, blank.index + blank[0].length) : start;
}
