import type { RedisClient } from './client.js';
import { watch } from './deadline.js';
import type { Collection, Keys } from './format.js';
import { Membership } from './membership.js';
import type { RedisStatus } from './status.js';
import { Syncer } from './sync.js';
import { Ticker } from './ticker.js';

const FROZEN_MS = 500;
// The most that Redis may add to a start or a shutdown.
const MAX_WAIT_MS = 300;

/** Keeps this process in step with the fleet, in the background. */
export class Replica {
  readonly membership: Membership;
  private readonly ticker = new Ticker(() => this.tick());
  private syncer: Syncer | undefined;
  private notifies = true;
  private isClosed = false;
  private onFirstVerdict = () => {};

  constructor(
    private readonly redis: RedisClient,
    subscriber: RedisClient,
    private readonly keys: Keys,
    private readonly status: RedisStatus,
    clock: () => number,
  ) {
    this.membership = new Membership(clock, this.syncSoon);
    redis.on('error', this.lose);
    redis.on('close', () => this.lose(new Error('the connection closed')));
    redis.on('ready', this.syncSoon);
    const unsubscribed = (error: Error) =>
      status.failed('news from other replicas may be 100 ms late', error);
    subscriber.on('error', unsubscribed);
    subscriber.on('ready', () => subscriber.subscribe(keys.channel).catch(unsubscribed));
    subscriber.on('message', (_channel, sender) => sender === this.membership.id || this.ticker.soon());
  }

  /** Resolves when this replica has caught up, or Redis has failed or taken too long. */
  async join(collections: Collection[]): Promise<void> {
    this.syncer = new Syncer(this.redis, this.keys, this.membership, this.status, collections);
    this.syncSoon();
    await briefly(
      new Promise((resolve) => {
        this.onFirstVerdict = resolve;
      }),
    );
    if (this.redis.status === 'ready') return;
    const late = () => this.status.isUp === undefined && this.lose(new Error('no reply since the start'));
    setTimeout(late, FROZEN_MS).unref();
  }

  /** Hands in the last of its spend. */
  async leave(): Promise<void> {
    this.isClosed = true;
    const lastSync = async () => {
      await this.ticker.stop();
      while (await this.syncer?.sync({ notifies: true, isLeaving: true }));
    };
    const done = lastSync().catch(() => {});
    if (this.status.isUp) await briefly(done);
  }

  private readonly syncSoon = (): void => {
    this.notifies = true;
    if (this.redis.status === 'ready') this.ticker.soon();
  };

  private async tick(): Promise<void> {
    const { syncer, notifies } = this;
    if (!syncer || this.redis.status !== 'ready') return;
    this.notifies = false;
    const late = () => this.lose(new Error(`no reply in ${FROZEN_MS} ms`));
    try {
      if (await watch(syncer.sync({ notifies, isLeaving: false }), FROZEN_MS, late)) return this.syncSoon();
      this.status.up();
      this.onFirstVerdict();
    } catch (error) {
      this.lose(error as Error);
    }
  }

  private readonly lose = (error: Error): void => {
    if (this.isClosed) return;
    this.membership.peers = new Set();
    this.status.down(error);
    this.onFirstVerdict();
  };
}

function briefly(work: Promise<void>): Promise<void> {
  return new Promise((resolve) => void watch(work, MAX_WAIT_MS, resolve).then(resolve));
}
