import type { Memory } from './memory.js';

const EMPTY = Buffer.alloc(0);

/** A stream so far, in one buffer whose size is charged to `memory`. */
export class ReplayBuffer {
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

  /** False if there is no room. */
  append(events: Buffer): boolean {
    const needed = this.length + events.length;
    if (needed > this.buffer.length) {
      const size = Math.floor(Math.min(needed * 2, this.maxForOne));
      if (size < needed || !this.memory.change(size - this.buffer.length, this.maxForAll)) return false;
      this.buffer = Buffer.concat([this.bytes], size);
    }
    this.length += events.copy(this.buffer, this.length);
    return true;
  }

  release(): void {
    this.memory.change(-this.buffer.length);
    this.buffer = EMPTY;
    this.length = 0;
  }
}
