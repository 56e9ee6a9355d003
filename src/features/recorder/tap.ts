import type { ErrorResponse } from '../../core/index.js';
import type { Memory } from '../../core/memory.js';
import { ReplayBuffer } from '../../core/replay-buffer.js';
import type { Running, Sink } from '../../engine/sink.js';

const MAX_FOR_ONE = 2 * 2 ** 20;
const MAX_FOR_ALL = 64 * 2 ** 20;

/** Passes everything on to a sink, and keeps the start of the reply. */
export class Tap implements Sink {
  wasCut = false;
  private readonly replay: ReplayBuffer;

  constructor(
    private readonly sink: Sink,
    memory: Memory,
  ) {
    this.replay = new ReplayBuffer(memory, MAX_FOR_ONE, MAX_FOR_ALL);
  }

  /** Gives the reply up, with the memory that it was charged. */
  take(): Buffer {
    const { bytes } = this.replay;
    this.replay.release();
    return bytes;
  }

  answer(json: Buffer): void {
    this.sink.answer(json);
    this.keep(json);
  }

  write(events: Buffer): boolean {
    this.keep(events);
    return this.sink.write(events);
  }

  follow(running: Running): void {
    this.sink.follow(running);
  }

  setHeader(name: string, value: string): void {
    this.sink.setHeader(name, value);
  }

  whenDrained(resume: () => void): void {
    this.sink.whenDrained(resume);
  }

  end(): void {
    this.sink.end();
  }

  refuse(refusal: ErrorResponse): void {
    this.sink.refuse(refusal);
  }

  private keep(bytes: Buffer): void {
    if (this.wasCut) return;
    const part = bytes.subarray(0, MAX_FOR_ONE - this.replay.bytes.length);
    this.wasCut = !this.replay.append(part) || part.length < bytes.length;
  }
}
