import type { RedisClient } from './client.js';
import { Deadline } from './deadline.js';
import type { Keys } from './format.js';
import type { RedisStatus } from './status.js';

const MAX_WAIT_MS = 500;

/** Gives a job to one replica: the one whose SET NX wins. */
export class Claims {
  private readonly deadline: Deadline;

  constructor(
    private readonly redis: RedisClient,
    private readonly keys: Keys,
    status: RedisStatus,
  ) {
    this.deadline = new Deadline(redis, status, MAX_WAIT_MS, 'a notification may be sent twice');
  }

  /** A failure counts as a win: a job done twice is better than one not done. */
  async take(name: string, lifeMs: number): Promise<boolean> {
    if (!this.deadline.isAnswering) return true;
    const key = this.keys.claim(name);
    if ((await this.deadline.race(this.redis.set(key, '', 'PX', lifeMs, 'NX'))) !== null) return true;
    this.redis.pexpire(key, lifeMs).catch(this.deadline.failed);
    return false;
  }
}
