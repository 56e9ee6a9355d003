import {
  Answer,
  type AnswerEvent,
  type Attempt,
  type EventOf,
  type Frame,
  sumUsage,
} from '../../core/index.js';
import type { Running, Sink } from '../sink.js';

const START: AnswerEvent = { kind: 'start' };
const CLOSE: AnswerEvent = { kind: 'close' };

const usageOf = (legs: readonly Attempt[]) => sumUsage(legs.flatMap(({ usage }) => usage ?? []));

/** Gives the caller an answer's frames: as their bytes for as long as it can, and from then on in its writer's words. */
export interface Output {
  /** Something has gone to the caller, or is about to. */
  readonly hasSent: boolean;
  add(frame: Frame): void;
  /** Sends what was added. `chunk`, whose bytes those may be, saves a copy. False asks for a pause. */
  flush(chunk?: Buffer, bytes?: string): boolean;
  end(finish: EventOf<'finish'>, legs: readonly Attempt[]): void;
}

export class StreamOutput implements Output {
  hasSent = false;
  /** Bytes to relay, a character each. They always come before `written`. */
  private relayed = '';
  private written = '';
  private isWriting = false;
  private hasStarted = false;
  private isInPart = false;

  constructor(
    private readonly running: Running,
    private readonly sink: Sink,
  ) {}

  add(frame: Frame): void {
    this.hasSent = true;
    if (frame.raw === undefined || this.isWriting) {
      for (const event of frame.events) this.write(event);
      return;
    }
    this.relayed += this.running.writer.relay(frame);
    for (const { kind } of frame.events) {
      if (kind === 'open' || kind === 'close') this.isInPart = kind === 'open';
      this.hasStarted = true;
    }
  }

  flush(chunk?: Buffer, bytes?: string): boolean {
    const { relayed, written, sink } = this;
    this.relayed = this.written = '';
    const keepsUp =
      relayed === '' || sink.write(chunk && relayed === bytes ? chunk : Buffer.from(relayed, 'latin1'));
    return written === '' ? keepsUp : sink.write(Buffer.from(written));
  }

  end(finish: EventOf<'finish'>, legs: readonly Attempt[]): void {
    if (this.isWriting) {
      this.write(CLOSE);
      this.written += this.running.writer.end(finish, usageOf(legs));
    }
    this.flush();
    this.sink.end();
  }

  private write(event: AnswerEvent): void {
    const { kind } = event;
    this.isWriting = true;
    if (kind === 'start' && this.hasStarted) return;
    if (kind !== 'start' && kind !== 'open' && kind !== 'delta' && kind !== 'close' && kind !== 'extra')
      return;
    if (kind !== 'start' && !this.hasStarted) this.write(START);
    if (kind === 'close' && !this.isInPart) return;
    if (kind === 'open') this.write(CLOSE);
    this.hasStarted = true;
    if (kind === 'open' || kind === 'close') this.isInPart = kind === 'open';
    this.written += this.running.writer.write(event);
  }
}

/** A JSON reply is the same events, folded. */
export class JsonOutput implements Output {
  readonly hasSent = false;
  private readonly frames: Frame[] = [];

  constructor(
    private readonly running: Running,
    private readonly sink: Sink,
  ) {}

  add(frame: Frame): void {
    this.frames.push(frame);
  }

  flush(): boolean {
    return true;
  }

  end(finish: EventOf<'finish'>, legs: readonly Attempt[]): void {
    const { frames, sink } = this;
    const only = frames[0];
    if (frames.length === 1 && only?.bytes) {
      const mended = only.events.find((event) => event.kind === 'mended');
      return sink.answer(mended ? Buffer.from(mended.json) : only.bytes);
    }
    const answer = Answer.of([
      ...frames.flatMap(({ events }) => events),
      finish,
      { kind: 'usage', usage: usageOf(legs) },
    ]);
    sink.answer(Buffer.from(this.running.writer.whole(answer)));
  }
}
