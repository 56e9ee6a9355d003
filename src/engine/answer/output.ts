import {
  Answer,
  type AnswerEvent,
  type Attempt,
  type EventOf,
  EventSplitter,
  type Frame,
  sumUsage,
} from '../../core/index.js';
import type { Running, Sink, StreamFrame, WholeFrame } from '../sink.js';

const START: AnswerEvent = { kind: 'start' };
const CLOSE: AnswerEvent = { kind: 'close' };
const END: AnswerEvent = { kind: 'end' };
const NO_EVENTS: readonly AnswerEvent[] = [];

const usageOf = (legs: readonly Attempt[]) => sumUsage(legs.flatMap(({ usage }) => usage ?? []));

/** A text's UTF-8 bytes, a character each. */
const bytesOf = (text: string) =>
  Buffer.byteLength(text) === text.length ? text : Buffer.from(text).toString('latin1');

/** Gives the sink an answer's frames. They keep their own bytes until one is edited, and then the writer writes the rest. */
export interface Output {
  /** Something has gone to the caller, or is about to. */
  readonly hasSent: boolean;
  add(frame: Frame): void;
  /** Sends what was added. False means that the caller is not keeping up. */
  flush(): boolean;
  end(finish: EventOf<'finish'>, legs: readonly Attempt[]): void;
}

export class StreamOutput implements Output {
  hasSent = false;
  private isWriting = false;
  private hasStarted = false;
  private isInPart = false;

  constructor(
    private readonly running: Running,
    private readonly sink: Sink,
  ) {}

  add(frame: Frame): void {
    const { events } = frame;
    this.hasSent = true;
    if (frame.raw === undefined || this.isWriting) {
      for (const event of events) this.write(event, events.length === 1 ? events : undefined);
      return;
    }
    const raw = this.running.writer.relay(frame);
    if (raw === frame.raw) this.sink.write(frame as StreamFrame);
    else this.send(raw, events);
    for (const { kind } of events) {
      if (kind === 'open' || kind === 'close') this.isInPart = kind === 'open';
      this.hasStarted = true;
    }
  }

  flush(): boolean {
    return this.sink.flush();
  }

  end(finish: EventOf<'finish'>, legs: readonly Attempt[]): void {
    if (this.isWriting) {
      const usage = usageOf(legs);
      this.write(CLOSE);
      this.send(bytesOf(this.running.writer.end(finish, usage)), [finish, { kind: 'usage', usage }, END]);
    }
    this.sink.flush();
    this.sink.end();
  }

  /** A writer may need several SSE events to say one thing. Each is a frame, and the last has the meaning. */
  private send(raw: string, events: readonly AnswerEvent[]): void {
    const firstEnd = raw.indexOf('\n\n');
    if (firstEnd < 0 || firstEnd === raw.length - 2) return this.sink.write({ events, raw });
    const splitter = new EventSplitter();
    const pieces = splitter.push(raw);
    const last = splitter.partial || (pieces.pop() as string);
    for (const piece of pieces) this.sink.write({ events: NO_EVENTS, raw: piece });
    this.sink.write({ events, raw: last });
  }

  /** `alone` is a list of only this event, which saves making one for each token. */
  private write(event: AnswerEvent, alone?: readonly AnswerEvent[]): void {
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
    this.send(bytesOf(this.running.writer.write(event)), alone ?? [event]);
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
    const { frames } = this;
    const only = frames[0];
    if (frames.length === 1 && only?.bytes) {
      const mended = only.events.find((event) => event.kind === 'mended');
      const bytes = mended ? Buffer.from(mended.json) : this.annotated(only.bytes);
      return this.answer(bytes ? { events: only.events, bytes } : (only as WholeFrame));
    }
    const events: AnswerEvent[] = [
      ...frames.flatMap(({ events }) => events).filter(({ kind }) => kind !== 'finish' && kind !== 'usage'),
      finish,
      { kind: 'usage', usage: usageOf(legs) },
    ];
    this.answer({ events, bytes: Buffer.from(this.running.writer.whole(Answer.of(events))) });
  }

  private annotated(reply: Buffer): Buffer | undefined {
    const { endpoint, body } = this.running.call;
    return endpoint.kind === 'conversation' ? endpoint.annotate?.(body, reply) : undefined;
  }

  private answer(frame: WholeFrame): void {
    if (!this.running.call.endpoint.answersInList) return this.sink.answer(frame);
    const bytes = Buffer.concat([Buffer.from('['), frame.bytes, Buffer.from(']')]);
    this.sink.answer({ events: frame.events, bytes });
  }
}
