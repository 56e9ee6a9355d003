import { LocalTotal } from '../../state/coordinator.js';
import type { Entry, Report } from './format.js';
import type { Link } from './membership.js';
import type { Others, Reporter } from './reports.js';

// A change of this part of the total is told at once. Smaller ones wait for the next round.
const WORTH_TELLING = 0.01;
// How long the others' side of a burst may take to be heard of.
const NEWS_MS = 100;

/** A sum over the whole fleet, such as a budget's spend. */
export class SharedTotal extends LocalTotal implements Reporter {
  /** When it is forgotten. */
  until = 0;
  private readonly unsent = new Set<string>();
  private untold = 0;
  private reported = 0;
  /** The least that was in flight here in this period of `NEWS_MS`, and since the last one began. */
  private recentLow = 0;
  private low = 0;
  private periodBegan = 0;

  constructor(
    private readonly name: string,
    private readonly others: Others,
    private readonly link: Link,
  ) {
    super();
  }

  override raise(contributor: string, runningTotal: number): void {
    const before = this.settled();
    super.raise(contributor, runningTotal);
    if (this.settled() === before) return;
    this.unsent.add(contributor);
    this.untold += this.settled() - before;
    this.tellIfLarge();
  }

  override expect(amount: number): void {
    super.expect(amount);
    this.recentLow = Math.min(this.recentLow, amount);
    this.low = Math.min(this.low, amount);
    this.tellIfLarge();
  }

  /** A burst that has just begun here is taken to have hit every replica, until they have had time to say. */
  override expected(): number {
    const { link } = this;
    const here = super.expected();
    const unheard = link.isShared ? (here - this.low) * link.peers.size : 0;
    return here + this.others.at(link.clock()).used + unheard;
  }

  hear(contributor: string, runningTotal: number): void {
    if (runningTotal < (this.parts.get(contributor) ?? 0)) this.unsent.add(contributor);
    super.raise(contributor, runningTotal);
  }

  *outgoing(): Iterable<Entry> {
    const { name } = this;
    this.untold = 0;
    for (const contributor of this.unsent) {
      this.unsent.delete(contributor);
      const amount = this.parts.get(contributor) as number;
      const until = this.until + this.link.offset;
      const body = { name, contributor, amount, until };
      yield { field: JSON.stringify([name, contributor]), rank: [0, amount], endsAt: until, body };
    }
  }

  /** The others' parts too, since a contributor that has died cannot repost its own. */
  repost(): void {
    for (const contributor of this.parts.keys()) this.unsent.add(contributor);
  }

  hasNews(): boolean {
    return super.expected() !== this.reported;
  }

  report(): Report {
    this.reported = super.expected();
    // Sums of fractions can come to a hair under zero.
    return { held: Math.max(0, this.reported) };
  }

  confirm(): void {
    const now = this.link.clock();
    if (Math.abs(now - this.periodBegan) < NEWS_MS) return;
    this.periodBegan = now;
    this.low = this.recentLow;
    this.recentLow = super.expected();
  }

  private tellIfLarge(): void {
    const change = this.untold + Math.abs(super.expected() - this.reported);
    if (this.link.isShared && change > WORTH_TELLING * (this.settled() + this.reported)) this.link.hurry();
  }
}
