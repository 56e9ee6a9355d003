import { LocalTotal } from '../../state/coordinator.js';
import type { Membership } from './membership.js';

// A change of this part of the total is told at once. Smaller ones wait for the next sync tick.
const WORTH_TELLING = 0.01;
// How long the others' side of a burst may take to be heard of.
const NEWS_MS = 100;

/** A sum over the whole fleet, such as a budget's spend. */
export class SharedTotal extends LocalTotal {
  /** When it is forgotten. */
  until = 0;
  /** What other replicas expect to add. Only a live one's counts. */
  readonly estimates = new Map<string, { amount: number; until: number }>();
  private readonly unsent = new Set<string>();
  private unsentAmount = 0;
  private sentEstimate = 0;
  /** The least that was in flight here in this period of `NEWS_MS`, and since the last one began. */
  private recentLow = 0;
  private low = 0;
  private periodBegan = 0;

  constructor(private readonly membership: Membership) {
    super();
  }

  override raise(contributor: string, runningTotal: number): void {
    const before = this.settled();
    super.raise(contributor, runningTotal);
    if (this.settled() === before) return;
    this.unsent.add(contributor);
    this.unsentAmount += this.settled() - before;
    this.syncIfLarge();
  }

  override expect(amount: number): void {
    super.expect(amount);
    this.recentLow = Math.min(this.recentLow, amount);
    this.low = Math.min(this.low, amount);
    this.syncIfLarge();
  }

  /** A burst that has just begun here is taken to have hit every replica, until they have had time to say. */
  override expected(): number {
    const { peers } = this.membership;
    const here = super.expected();
    let sum = here + (here - this.low) * peers.size;
    for (const [replica, { amount }] of this.estimates) if (peers.has(replica)) sum += amount;
    return sum;
  }

  receive(contributor: string, runningTotal: number): void {
    if (runningTotal < (this.parts.get(contributor) ?? 0)) this.unsent.add(contributor);
    super.raise(contributor, runningTotal);
  }

  *takeUnsent(): Iterable<[contributor: string, runningTotal: number]> {
    this.unsentAmount = 0;
    for (const contributor of this.unsent) {
      this.unsent.delete(contributor);
      yield [contributor, this.parts.get(contributor) as number];
    }
  }

  /** The others' parts too, since a contributor that has died cannot send its own. */
  resend(): void {
    for (const contributor of this.parts.keys()) this.unsent.add(contributor);
  }

  /** This replica's estimate, if it has changed or must be sent again. */
  takeEstimate(isDue: boolean): number | undefined {
    if (!isDue && super.expected() === this.sentEstimate) return undefined;
    this.sentEstimate = super.expected();
    // Sums of fractions can come to a hair under zero.
    return Math.max(0, this.sentEstimate);
  }

  synced(now: number): void {
    if (Math.abs(now - this.periodBegan) < NEWS_MS) return;
    this.periodBegan = now;
    this.low = this.recentLow;
    this.recentLow = super.expected();
    for (const [replica, { until }] of this.estimates) if (until < now) this.estimates.delete(replica);
  }

  private syncIfLarge(): void {
    const change = this.unsentAmount + Math.abs(super.expected() - this.sentEstimate);
    const isLarge = change > WORTH_TELLING * (this.settled() + this.sentEstimate);
    if (isLarge && this.membership.peers.size > 0) this.membership.syncSoon();
  }
}
