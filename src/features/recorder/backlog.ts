import { setTimeout as sleep } from 'node:timers/promises';
import type { Logger } from 'pino';
import type { RecorderSettings } from '../../core/index.js';
import { appendLines } from './files.js';

const MAX_BYTES = 64 * 2 ** 20;
/** An allowance for what a waiting record holds besides its request and reply. */
const OVERHEAD = 4096;
const BATCH_BYTES = 2 ** 20;
const GATHER_MS = 20;
const LAST_WRITE_MS = 3000;

interface Waiting {
  readonly size: number;
  /** Makes the record's line, or gives undefined if it cannot be made to fit in a file. */
  lineOf(maxSize: number): Buffer | undefined;
}

/**
 * Queues records for the disk. No request waits for it: records that the disk cannot keep up with are
 * dropped, and counted.
 */
export class Backlog {
  written = 0;
  dropped = 0;
  /** Why records are being dropped, until one is written again. */
  dropCause: string | undefined;
  private readonly waiting: Waiting[] = [];
  private bytes = 0;
  private writing: Promise<void> | undefined;

  constructor(
    public settings: RecorderSettings,
    private readonly log: Logger,
    private readonly append = appendLines,
  ) {}

  add(bytes: number, lineOf: Waiting['lineOf']): void {
    const size = bytes + OVERHEAD;
    if (this.bytes > 0 && this.bytes + size > MAX_BYTES) return this.drop(1, 'the disk is too slow');
    this.bytes += size;
    this.waiting.push({ size, lineOf });
    this.writing ??= this.writeAll();
  }

  /** A disk that hangs must not keep the proxy from stopping. */
  async close(): Promise<void> {
    await Promise.race([this.writing, sleep(LAST_WRITE_MS, undefined, { ref: false })]);
    if (this.writing)
      this.log.warn({ path: this.settings.path }, 'the recorder stopped with records unwritten');
  }

  private async writeAll(): Promise<void> {
    await sleep(GATHER_MS);
    while (this.waiting.length > 0) {
      let size = 0;
      let count = 0;
      while (size < BATCH_BYTES && count < this.waiting.length)
        size += (this.waiting[count++] as Waiting).size;
      await this.write(this.waiting.splice(0, count));
      this.bytes -= size;
    }
    this.writing = undefined;
  }

  private async write(batch: readonly Waiting[]): Promise<void> {
    const { settings } = this;
    let lines: Buffer[] = [];
    let made = 0;
    let cause = 'a record is larger than max_size';
    try {
      lines = batch.flatMap(({ lineOf }) => lineOf(settings.maxSize) ?? []);
      made = lines.length;
      await this.append(settings, lines);
    } catch (error) {
      cause = (error as Error).message;
    }
    const written = made - lines.length;
    this.written += written;
    if (written < batch.length) this.drop(batch.length - written, cause);
    else if (this.dropCause && this.waiting.length === 0) this.recover();
  }

  private drop(count: number, cause: string): void {
    if (!this.dropCause)
      this.log.warn({ path: this.settings.path, cause }, 'the recorder is dropping records');
    this.dropCause = cause;
    this.dropped += count;
  }

  private recover(): void {
    this.dropCause = undefined;
    this.log.info({ path: this.settings.path }, 'the recorder is writing again');
  }
}
