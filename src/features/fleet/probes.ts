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

/** Who may probe each breaker in each of its epochs. No method rejects. */
export interface Leases {
  /** False while there is nobody else who might probe. */
  areNeeded(): boolean;
  /** Whether the lease was free, and is now ours for `LEASE_MS`. */
  take(breakerKey: string, epoch: number): Promise<boolean>;
  renew(breakerKey: string, epoch: number): void;
}

export function leasesInRedis(
  redis: RedisClient,
  keys: Keys,
  membership: Membership,
  status: RedisStatus,
): Leases {
  const failed = (error: Error) => status.failed('a probe has no lease', error);
  return {
    areNeeded: () => membership.peers.size > 0,
    async take(breakerKey, epoch) {
      const key = keys.probe(breakerKey, epoch);
      // A failure counts as a win: a probe too many is better than none.
      return (await redis.set(key, membership.id, 'PX', LEASE_MS, 'NX').catch(failed)) !== null;
    },
    renew(breakerKey, epoch) {
      if (status.isUp) redis.set(keys.probe(breakerKey, epoch), membership.id, 'PX', LEASE_MS).catch(failed);
    },
  };
}

/**
 * Lets one process probe a breaker: the one that takes its lease. It may still probe after its lease has lapsed,
 * so that the probe goes out however thin the traffic is.
 */
export class Probes {
  private readonly bids = new LRUCache<string, Bid>({ max: MAX_BIDS });

  constructor(private readonly leases: Leases) {}

  /** Answers from memory, so the call that makes it ask is not the probe. */
  mayProbe({ id, epoch }: Breaker): boolean {
    if (!this.leases.areNeeded()) return true;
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
    for (const [breakerKey, { epoch, isWon }] of this.bids) {
      if (isWon && state.health({ breakerKey } as Target).probing) this.leases.renew(breakerKey, epoch);
    }
  }

  private async ask(breakerKey: string, bid: Bid): Promise<void> {
    if (await this.leases.take(breakerKey, bid.epoch)) bid.isWon = true;
  }
}
