import type { Memory } from '../../core/memory.js';
import { ReplayBuffer } from '../../core/replay-buffer.js';
import { ForwardingSink, type Sink } from '../../engine/sink.js';

const MAX_FOR_ONE = 2 * 2 ** 20;
const MAX_FOR_ALL = 64 * 2 ** 20;

/** Passes everything on to a sink, and keeps the start of the reply. */
export class Tap extends ForwardingSink {
  wasCut = false;
  private readonly replay: ReplayBuffer;

  constructor(sink: Sink, memory: Memory) {
    super(sink);
    this.replay = new ReplayBuffer(memory, MAX_FOR_ONE, MAX_FOR_ALL);
  }

  /** Gives the reply up, with the memory that it was charged. */
  take(): Buffer {
    const { bytes } = this.replay;
    this.replay.release();
    return bytes;
  }

  override answer(json: Buffer): void {
    super.answer(json);
    this.keep(json);
  }

  override write(events: Buffer): boolean {
    this.keep(events);
    return super.write(events);
  }

  private keep(bytes: Buffer): void {
    if (this.wasCut) return;
    const part = bytes.subarray(0, MAX_FOR_ONE - this.replay.bytes.length);
    this.wasCut = !this.replay.append(part) || part.length < bytes.length;
  }
}
