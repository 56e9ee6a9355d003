import { LRUCache } from 'lru-cache';
import type { Breaker, Target } from '../../core/index.js';
import type { State } from '../../state/state.js';
import type { RedisClient } from './client.js';
import { type Keys, LEASE_MS } from './format.js';
import type { Membership } from './membership.js';
import type { RedisStatus } from './status.js';

const MAX_BIDS = 1000;
const ASK_AGAIN_MS = 250;

interface Bid {
  readonly epoch: number;
  askAt: number;
  isWon: boolean;
}

/**
 * Lets one replica probe a breaker: the one whose SET NX wins. It may still probe after its lease has lapsed,
 * so that the probe goes out however thin the traffic is.
 */
export class Probes {
  private readonly bids = new LRUCache<string, Bid>({ max: MAX_BIDS });

  constructor(
    private readonly redis: RedisClient,
    private readonly keys: Keys,
    private readonly membership: Membership,
    private readonly status: RedisStatus,
  ) {}

  /** Answers from memory, so the call that makes it ask is not the probe. */
  mayProbe({ id, epoch }: Breaker): boolean {
    if (this.membership.peers.size === 0) return true;
    const known = this.bids.get(id);
    const bid = known?.epoch === epoch ? known : { epoch, askAt: 0, isWon: false };
    if (!bid.isWon && performance.now() >= bid.askAt) {
      bid.askAt = performance.now() + ASK_AGAIN_MS;
      this.bids.set(id, bid);
      void this.ask(id, bid);
    }
    return bid.isWon;
  }

  /** Keeps the lease of each probe that is running. Call it several times within a lease. */
  renew(state: State): void {
    if (!this.status.isUp) return;
    for (const [breakerKey, { epoch, isWon }] of this.bids) {
      if (!isWon || !state.health({ breakerKey } as Target).probing) continue;
      this.redis
        .set(this.keys.probe(breakerKey, epoch), this.membership.id, 'PX', LEASE_MS)
        .catch(this.failed);
    }
  }

  private async ask(breakerKey: string, bid: Bid): Promise<void> {
    const key = this.keys.probe(breakerKey, bid.epoch);
    const reply = await this.redis.set(key, this.membership.id, 'PX', LEASE_MS, 'NX').catch(this.failed);
    // A failure counts as a win: a probe too many is better than none.
    if (reply !== null) bid.isWon = true;
  }

  private readonly failed = (error: Error) => this.status.failed('a probe has no lease', error);
}
