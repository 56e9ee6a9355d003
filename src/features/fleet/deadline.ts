import type { RedisClient } from './client.js';
import type { RedisStatus } from './status.js';

/**
 * Calls `late` unless `work` settles in time, and returns `work`. A reply that arrived while this process
 * was busy is read first, so that our own delay is not blamed on Redis.
 */
export function watch<T>(work: Promise<T>, ms: number, late: () => void): Promise<T> {
  let isSettled = false;
  const timer = setTimeout(() => setImmediate(() => isSettled || late()), ms);
  return work.finally(() => {
    isSettled = true;
    clearTimeout(timer);
  });
}

/** Bounds how long a request waits for Redis. `consequence` is what the log says when it goes without. */
export class Deadline {
  private lateReplies = 0;

  constructor(
    private readonly redis: RedisClient,
    private readonly status: RedisStatus,
    private readonly ms: number,
    private readonly consequence: string,
  ) {}

  /** Replies come in order, so nothing can be had until a late one has come. */
  get isAnswering(): boolean {
    return this.status.isUp === true && this.redis.status === 'ready' && this.lateReplies === 0;
  }

  /** The reply, or undefined if it fails or is late. */
  race<T>(reply: Promise<T>): Promise<T | undefined> {
    return new Promise((resolve) => {
      let isLate = false;
      const giveUp = () => {
        isLate = true;
        this.lateReplies++;
        resolve(this.failed(new Error(`no reply in ${this.ms} ms`)));
      };
      watch(reply.catch(this.failed), this.ms, giveUp).then((value) => {
        if (isLate) this.lateReplies--;
        resolve(value);
      });
    });
  }

  readonly failed = (error: Error): undefined => void this.status.failed(this.consequence, error);
}
