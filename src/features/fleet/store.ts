import { setTimeout as sleep } from 'node:timers/promises';
import type { SharedStore } from '../../state/coordinator.js';
import { type RedisClient, script } from './client.js';
import { watch } from './deadline.js';
import type { Keys } from './format.js';
import type { RedisStatus } from './status.js';

const MAX_WRITE_WAIT_MS = 2000;
const ASK_AGAIN_MS = 100;
/** How long after an outage the replicas get to write what Redis has missed. */
const CATCH_UP_MS = 2000;

/** Makes KEYS[1] last at least ARGV[1] milliseconds, and returns 0 if it is missing. */
const EXTEND = `
local left = redis.call('PTTL', KEYS[1])
if left == -2 then return 0 end
if left < tonumber(ARGV[1]) then redis.call('PEXPIRE', KEYS[1], ARGV[1]) end
return 1`;

const LATE = Symbol('late');

function within<T>(ms: number, work: Promise<T>): Promise<T | typeof LATE> {
  return new Promise((resolve, reject) => void watch(work, ms, () => resolve(LATE)).then(resolve, reject));
}

/** Stored responses. Unlike the cache, it waits for a slow Redis, and never takes silence for a miss. */
export class RedisStore implements SharedStore {
  private readonly extend;
  private lateWrites = 0;

  constructor(
    private readonly redis: RedisClient,
    private readonly keys: Keys,
    private readonly status: RedisStatus,
  ) {
    this.extend = script<number>(redis, 'extendLife', EXTEND);
  }

  async get(name: string, deadline: number) {
    const key = this.keys.cache(name);
    let cause = new Error('no reply in time');
    while (performance.now() < deadline) {
      const isMissCertain = this.hasCaughtUp;
      try {
        const asked = Promise.all([this.redis.getBuffer(key), this.redis.pttl(key)]);
        const reply = await within(deadline - performance.now(), asked);
        if (reply === LATE) break;
        const [value, lifeMs] = reply;
        if (value) return { value, lifeMs };
        if (isMissCertain && this.hasCaughtUp) return undefined;
      } catch (error) {
        cause = error as Error;
      }
      await sleep(ASK_AGAIN_MS);
    }
    this.status.failed('a stored response could not be read', cause);
    throw cause;
  }

  async set(name: string, value: Buffer, lifeMs: number, isImmutable = false): Promise<boolean> {
    // Replies come in order, so more writes would only queue behind a late one.
    if (this.redis.status !== 'ready' || this.lateWrites > 0) return false;
    const written = this.write(this.keys.cache(name), value, Math.ceil(lifeMs), isImmutable).then(
      () => true,
      (error) => {
        this.status.failed('a stored response is not shared yet', error);
        return false;
      },
    );
    const reply = await within(MAX_WRITE_WAIT_MS, written);
    if (reply !== LATE) return reply;
    this.lateWrites++;
    void written.then(() => this.lateWrites--);
    return false;
  }

  private get hasCaughtUp(): boolean {
    return this.status.isUp !== false && performance.now() - this.status.returnedAt >= CATCH_UP_MS;
  }

  /** Most of a conversation is there already, and is not sent again. */
  private async write(key: string, value: Buffer, lifeMs: number, isImmutable: boolean): Promise<void> {
    if (isImmutable && (await this.extend([key], [lifeMs]))) return;
    await this.redis.set(key, value, 'PX', lifeMs);
  }
}
