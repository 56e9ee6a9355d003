import { LRUCache } from 'lru-cache';
import type { Breaker, Target } from '../../core/index.js';
import type { State } from '../../state/state.js';
import type { Link } from './membership.js';
import { LEASE_MS, type LeaseAction, type LeaseAnswer } from './sync-script.js';

const MAX_BIDS = 1000;
const RENEW_MS = 200;
// The replica that opened a breaker bids this early, so that its first call after the cooldown can probe.
const BID_AHEAD_MS = 1000;
// A replica that is refused for this long has traffic, and the holder evidently has none.
const PATIENCE_MS = 250;
const MIN_HOLD_MS = 500;
const MAX_IDLE_MS = 10 * 60_000;

/** Its times are on the monotonic clock: a lease must not outlast its term if the date is set back. */
interface Bid {
  readonly epoch: number;
  action: LeaseAction;
  usedAt: number;
  sendAt: number;
  refusedAt?: number;
  held?: { since: number; until: number };
}

type SendBid = (breaker: Breaker, action: LeaseAction) => Promise<LeaseAnswer>;

/**
 * The leases on breakers' probes. A holder keeps its lease until it dies or another replica is refused
 * twice, so the probe goes out however thin the traffic is and wherever it lands.
 */
export class Probes {
  private readonly bids = new LRUCache<string, Bid>({ max: MAX_BIDS });

  constructor(
    private readonly state: State,
    private readonly link: Link,
  ) {
    state.onFact((fact, _previous, origin) => {
      if (origin === 'here' && fact.kind === 'breaker' && fact.open) this.bidFor(fact);
    });
  }

  mayProbe(breaker: Breaker): boolean {
    const bid = this.bidFor(breaker);
    const now = performance.now();
    bid.usedAt = now;
    if (!this.link.isShared || (bid.held && now < bid.held.until)) return true;
    bid.refusedAt ??= now;
    if (bid.action === 'ask' && now - bid.refusedAt >= PATIENCE_MS) this.sendNow(bid, 'urge');
    return false;
  }

  /** Takes, renews and gives up leases, as each is due. */
  async tend(send: SendBid): Promise<void> {
    if (this.bids.size > 0)
      await Promise.all([...this.bids].map(([breakerKey, bid]) => this.tendOne(breakerKey, bid, send)));
  }

  /** For a replica that is leaving. */
  releaseAll(): void {
    for (const bid of this.bids.values()) this.release(bid);
  }

  private async tendOne(breakerKey: string, bid: Bid, send: SendBid): Promise<void> {
    const now = performance.now();
    const breaker = this.state.fact('breaker', breakerKey);
    if (this.isProbing(breakerKey)) bid.usedAt = now;
    // A lease on an old epoch is left to expire: a replica that is behind must not get it.
    if (breaker?.epoch !== bid.epoch || now - bid.usedAt > MAX_IDLE_MS)
      return void this.bids.delete(breakerKey);
    if (now < bid.sendAt || this.link.clock() < breaker.until - BID_AHEAD_MS) return;
    if (bid.action === 'release') this.bids.delete(breakerKey);
    bid.sendAt = now + RENEW_MS;

    const answer = await send(breaker, bid.action);
    if (answer === 'refused' || bid.action === 'release') {
      bid.held = undefined;
      return;
    }
    bid.held = { since: bid.held?.since ?? now, until: now + LEASE_MS };
    const hadItsChance = now - bid.held.since >= MIN_HOLD_MS;
    if (answer === 'wanted' && hadItsChance && !this.isProbing(breakerKey)) this.release(bid);
  }

  private bidFor({ id, epoch }: Breaker): Bid {
    let bid = this.bids.get(id);
    if (bid?.epoch !== epoch) {
      bid = { epoch, action: 'ask', usedAt: performance.now(), sendAt: 0 };
      this.bids.set(id, bid);
      this.link.hurry();
    }
    return bid;
  }

  private release(bid: Bid): void {
    bid.held = undefined;
    this.sendNow(bid, 'release');
  }

  private sendNow(bid: Bid, action: LeaseAction): void {
    bid.action = action;
    bid.sendAt = 0;
    this.link.hurry();
  }

  private isProbing(breakerKey: string): boolean {
    return this.state.health({ breakerKey } as Target).probing;
  }
}
