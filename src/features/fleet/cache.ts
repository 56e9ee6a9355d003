import type { SharedCache } from '../../state/coordinator.js';
import type { RedisClient } from './client.js';
import { Deadline } from './deadline.js';
import type { Keys } from './format.js';
import type { RedisStatus } from './status.js';

const MAX_WAIT_MS = 50;
const MAX_READS = 1000;
const MAX_UNWRITTEN_BYTES = 16 * 2 ** 20;
const WRITE_OVERHEAD_BYTES = 1024;

/** Cached answers. Give it a connection of its own, so that a large one holds up nothing else. */
export class RedisCache implements SharedCache {
  private readonly deadline: Deadline;
  private reads = 0;
  private unwrittenBytes = 0;

  constructor(
    private readonly redis: RedisClient,
    private readonly keys: Keys,
    status: RedisStatus,
  ) {
    this.deadline = new Deadline(redis, status, MAX_WAIT_MS, 'the shared cache was skipped');
    redis.on('error', this.deadline.failed);
  }

  async get(key: string): Promise<Buffer | undefined> {
    if (!this.deadline.isAnswering || this.reads >= MAX_READS) return undefined;
    this.reads++;
    const value = await this.deadline.race(this.redis.getBuffer(this.keys.cache(key)));
    this.reads--;
    return value ?? undefined;
  }

  set(key: string, value: Buffer, lifeMs: number): void {
    const bytes = value.length + WRITE_OVERHEAD_BYTES;
    if (!this.deadline.isAnswering || lifeMs <= 0 || this.unwrittenBytes + bytes > MAX_UNWRITTEN_BYTES)
      return;
    this.unwrittenBytes += bytes;
    this.redis
      .set(this.keys.cache(key), value, 'PX', Math.ceil(lifeMs))
      .catch(this.deadline.failed)
      .then(() => {
        this.unwrittenBytes -= bytes;
      });
  }
}
