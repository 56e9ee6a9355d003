import type { Transform } from 'node:stream';
import { detected, type RawError } from '../core/index.js';
import { OUT_OF_MEMORY } from '../core/memory.js';
import { decoderFor } from '../transport/decoder.js';
import type { Reader, Reading } from './reader.js';
import type { Run } from './request-state.js';

const SMALL_CHUNK = 16 * 1024;
const UNDECODABLE = detected('server_error', 'The reply cannot be decompressed.');

/** A reply's body on its way in: decodes it, feeds it to a reader, and counts what that holds. */
export class Inflow {
  readonly decoder: Transform | undefined;
  private charged = 0;
  private waiting: Buffer | undefined;
  private hasEnded = false;
  private brokenBy: RawError | undefined;

  constructor(
    private readonly run: Run,
    private readonly reading: Reading,
    readonly reader: Reader,
    encoding: string | undefined,
  ) {
    this.decoder = decoderFor(encoding)
      ?.on('data', (chunk: Buffer) => this.feed(chunk))
      .on('end', () => this.feed(undefined, this.brokenBy))
      .on('error', () => this.cut(this.brokenBy ?? UNDECODABLE));
  }

  data(chunk: Buffer): void {
    if (this.decoder) return void this.decoder.write(chunk);
    // One small chunk waits for the batch. More would be bytes that no limit or pause has seen.
    if (this.waiting) this.catchUp();
    if (chunk.length > SMALL_CHUNK) return this.feed(chunk);
    this.waiting = chunk;
    this.run.deps.inBatch(this.catchUp);
  }

  /** No more will come. What came before a break is still decoded, and may be the whole answer. */
  end(brokenBy?: RawError): void {
    this.brokenBy = brokenBy;
    if (this.decoder) return void this.decoder.end();
    this.hasEnded = true;
    if (!this.waiting) this.run.deps.inBatch(this.catchUp);
  }

  cut(fault: RawError): void {
    this.feed(undefined, fault);
  }

  release(): void {
    this.run.deps.memory.change(-this.charged);
    this.decoder?.destroy();
  }

  private readonly catchUp = (): void => {
    const chunk = this.waiting;
    this.waiting = undefined;
    if (chunk) this.feed(chunk);
    if (this.hasEnded) this.feed(undefined, this.brokenBy);
  };

  /** Gives the reader a chunk, or with none the end. */
  private feed(chunk?: Buffer, cut?: RawError): void {
    const { reader, reading, run } = this;
    if (reading.isOver) return;
    try {
      if (chunk) reader.data(chunk);
      else reader.end(cut);
    } catch (error) {
      reading.fail(detected('server_error', `The reply could not be read: ${(error as Error).message}`));
    }
    if (reading.isOver || reader.held === this.charged) return;
    // Replies may go past what requests may, so that calls already let in can finish.
    const ceiling = reading.limits.maxBuffered + reading.limits.maxReply;
    if (run.deps.memory.change(reader.held - this.charged, ceiling)) this.charged = reader.held;
    else run.stop(OUT_OF_MEMORY);
  }
}
