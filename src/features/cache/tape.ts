// An answer's frames in one buffer. Each is a line with its size and its events, and then its bytes.
import type { AnswerEvent } from '../../core/index.js';
import type { Memory } from '../../core/memory.js';
import type { StreamFrame, WholeFrame } from '../../engine/sink.js';

const EMPTY = Buffer.alloc(0);

/** An event without what only repeats its frame's bytes, which would make a tape several times as large. */
function slim(event: AnswerEvent): AnswerEvent | undefined {
  switch (event.kind) {
    case 'start':
    case 'finish':
      return { ...event, native: undefined };
    case 'mended':
      return undefined;
    default:
      return event;
  }
}

const lineOf = (size: number, events: readonly AnswerEvent[]) =>
  `${size} ${JSON.stringify(events.flatMap((event) => slim(event) ?? []))}\n`;

export const tapeOf = ({ bytes, events }: WholeFrame): Buffer =>
  Buffer.concat([Buffer.from(lineOf(bytes.length, events)), bytes]);

/** Finds each frame's encoded events and its bytes. */
function cut(tape: Buffer): { encoded: Buffer; bytes: Buffer }[] {
  const frames = [];
  for (let at = 0; at < tape.length; ) {
    const space = tape.indexOf(' ', at);
    const start = tape.indexOf('\n', at) + 1;
    const end = start + Number(tape.toString('latin1', at, space));
    if (!(space > at && start > space && end >= start && end <= tape.length))
      throw new TypeError('A cached answer is damaged.');
    frames.push({ encoded: tape.subarray(space, start), bytes: tape.subarray(start, end) });
    at = end;
  }
  return frames;
}

/** Most sinks want only the bytes, so the events are decoded when they are asked for. */
class TapedFrame {
  constructor(private readonly encoded: Buffer) {}

  get events(): readonly AnswerEvent[] {
    return JSON.parse(this.encoded.toString());
  }
}

export const streamOn = (tape: Buffer): StreamFrame[] =>
  cut(tape).map(({ encoded, bytes }) =>
    Object.assign(new TapedFrame(encoded), { raw: bytes.toString('latin1') }),
  );

export const wholeOn = (tape: Buffer): WholeFrame | undefined =>
  cut(tape).map(({ encoded, bytes }) => Object.assign(new TapedFrame(encoded), { bytes }))[0];

/** The tape of a stream so far. Its size is charged to `memory`. */
export class StreamTape {
  private buffer = EMPTY;
  private length = 0;

  constructor(
    private readonly memory: Memory,
    private readonly maxForOne: number,
    private readonly maxForAll: number,
  ) {}

  /** What is appended later does not change these. */
  get bytes(): Buffer {
    return this.buffer.subarray(0, this.length);
  }

  /** Returns false if there is no room. */
  append({ raw, events }: StreamFrame): boolean {
    const line = lineOf(raw.length, events);
    const needed = this.length + Buffer.byteLength(line) + raw.length;
    if (needed > this.buffer.length) {
      const size = Math.floor(Math.min(needed * 2, this.maxForOne));
      if (size < needed || !this.memory.change(size - this.buffer.length, this.maxForAll)) return false;
      this.buffer = Buffer.concat([this.bytes], size);
    }
    this.length += this.buffer.write(line, this.length);
    this.length += this.buffer.write(raw, this.length, 'latin1');
    return true;
  }

  release(): void {
    this.memory.change(-this.buffer.length);
    this.buffer = EMPTY;
    this.length = 0;
  }
}
