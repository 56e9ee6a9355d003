import type { Redis } from 'ioredis';
import type { SharedCache } from '../../state/coordinator.js';
import { connect, watch } from './connection.js';
import type { Keys } from './format.js';
import type { Health } from './status.js';

const PATIENCE_MS = 50;
const MAX_READS = 1000;
const MAX_UNWRITTEN_BYTES = 16 * 2 ** 20;
const WRITE_OVERHEAD_BYTES = 1024;

/** Cached answers, on a connection of their own so that a large one does not hold up the rounds. */
export class RedisCache implements SharedCache {
  private readonly redis: Redis;
  private reads = 0;
  private lateReads = 0;
  private unwrittenBytes = 0;

  constructor(
    url: string,
    private readonly keys: Keys,
    private readonly health: Health,
  ) {
    this.redis = connect(url, this.failed);
  }

  async get(key: string): Promise<Buffer | undefined> {
    if (!this.isAnswering || this.reads >= MAX_READS) return undefined;
    this.reads++;
    return new Promise((resolve) => {
      let isLate = false;
      const giveUp = () => {
        isLate = true;
        this.lateReads++;
        this.failed(new Error(`no reply in ${PATIENCE_MS} ms`));
        resolve(undefined);
      };
      watch(this.redis.getBuffer(this.keys.cache(key)).catch(this.failed), PATIENCE_MS, giveUp).then(
        (value) => {
          this.reads--;
          if (isLate) this.lateReads--;
          resolve(value ?? undefined);
        },
      );
    });
  }

  set(key: string, value: Buffer, lifeMs: number): void {
    const bytes = value.length + WRITE_OVERHEAD_BYTES;
    if (!this.isAnswering || lifeMs <= 0 || this.unwrittenBytes + bytes > MAX_UNWRITTEN_BYTES) return;
    this.unwrittenBytes += bytes;
    this.redis
      .set(this.keys.cache(key), value, 'PX', Math.ceil(lifeMs))
      .catch(this.failed)
      .then(() => {
        this.unwrittenBytes -= bytes;
      });
  }

  close(): void {
    this.redis.disconnect();
  }

  /** Replies come in order, so nothing can be had until a late one has come. */
  private get isAnswering(): boolean {
    return this.health.isUp === true && this.redis.status === 'ready' && this.lateReads === 0;
  }

  private readonly failed = (error: Error): undefined =>
    void this.health.failed('the shared cache was skipped', error);
}
