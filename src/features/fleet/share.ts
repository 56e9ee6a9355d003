import type { Meter } from '../../state/meter.js';
import type { Report } from './format.js';
import type { Link } from './membership.js';
import type { Others, Reporter } from './reports.js';

/**
 * One replica's share of a limit, claimed ahead so that a call needs no round trip.
 *
 * A replica claims an equal part of what is left, and uses a claim only once Redis has it. A round writes
 * and reads in one step, so of two claims on the same room the later always sees the earlier. A call may
 * start anywhere within the claim and end beyond it, which lets a call that is larger than a share
 * through: the fleet passes the limit by at most that one call for each replica.
 */
export abstract class Share implements Meter, Reporter {
  /** 0 while there is none. */
  limit = 0;
  private claim = 0;
  /** The highest `position` at which a call may start, and what that becomes once the claim is confirmed. */
  private ceiling = 0;
  private nextCeiling = 0;

  constructor(
    protected readonly link: Link,
    protected readonly others: Others,
  ) {}

  abstract add(amount: number, at: number): void;
  /** This replica's part of `used`. */
  protected abstract own(now: number): number;
  /** Rises by as much as a call takes from the claim. */
  protected abstract position: number;
  protected abstract hasChanged(now: number): boolean;
  protected abstract describe(now: number): Report;

  used(now: number): number {
    return this.own(now) + this.others.at(now).used;
  }

  fits(amount: number, limit: number, now: number): boolean {
    this.limit = limit;
    const left = limit - this.used(now);
    return Math.min(amount, limit) <= left && this.isOurs(left, now);
  }

  /** Whether the fleet has room that this replica may not use until a round has passed. */
  isShort(now: number): boolean {
    const left = this.limit - this.used(now);
    return left > 0 && !this.isOurs(left, now);
  }

  hasNews(now: number): boolean {
    return this.limit > 0 && (this.hasChanged(now) || this.fairClaim(now) !== this.claim);
  }

  report(now: number): Report {
    const claim = this.fairClaim(now);
    // Another replica may be waiting for the room that this gives up.
    if (claim < 0.75 * this.claim) this.link.hurry();
    this.claim = claim;
    this.nextCeiling = this.position + claim;
    this.ceiling = Math.min(this.ceiling, this.nextCeiling);
    return { ...this.describe(now), claim };
  }

  confirm(): void {
    this.ceiling = this.nextCeiling;
  }

  /** Renews the claim well before it runs out. */
  protected took(): void {
    const isLow = this.position > this.nextCeiling - 0.75 * this.claim;
    if (isLow && this.limit > 0 && this.link.isShared) this.link.hurry();
  }

  /** Whether a call may take from what is left. If not, this asks for a new share. */
  private isOurs(left: number, now: number): boolean {
    if (!this.link.isShared) return true;
    if (this.position <= this.ceiling && this.others.at(now).claimed < left) return true;
    this.link.hurry();
    return false;
  }

  private fairClaim(now: number): number {
    const left = this.limit - this.used(now);
    // A replica that is alone leaves room for the next to start.
    const equalPart = left / Math.max(2, this.link.peers.size + 1);
    return Math.max(0, Math.floor(Math.min(equalPart, left - this.others.at(now).claimed)));
  }
}
