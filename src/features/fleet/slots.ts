import type { Report } from './format.js';
import { Share } from './share.js';

// A gate asks again every 100 ms for as long as a call waits.
const GAVE_UP_MS = 300;
// Two replicas must never each think that the other came first.
const CLOCK_ERROR_MS = 20;

/**
 * A limit on calls at once, over the whole fleet. A free slot goes to the replica that has waited longest:
 * otherwise a busy one would hand each of its slots to its own queue for ever.
 */
export class SharedSlots extends Share {
  protected position = 0;
  private waitingSince: number | undefined;
  private refusedAt = 0;
  private reported: { held: number; since?: number } = { held: 0 };

  override fits(amount: number, limit: number, now: number): boolean {
    const since = this.waiting(now) ?? now;
    let ahead = 0;
    for (const theirs of this.others.at(now).waitingSince) if (theirs < since - CLOCK_ERROR_MS) ahead++;
    if (super.fits(amount, limit, now) && this.used(now) + ahead < limit) return true;
    if (this.waitingSince === undefined) this.link.hurry();
    this.waitingSince = since;
    this.refusedAt = now;
    return false;
  }

  add(amount: number): void {
    this.position += amount;
    if (amount > 0) {
      this.waitingSince = undefined;
      this.took();
    } else if (this.others.at(this.link.clock()).waitingSince.length > 0) this.link.hurry();
  }

  protected own(): number {
    return this.position;
  }

  protected hasChanged(now: number): boolean {
    return this.position !== this.reported.held || this.waiting(now) !== this.reported.since;
  }

  protected describe(now: number): Report {
    const since = this.waiting(now);
    this.reported = { held: this.position, since };
    return { held: this.position, waitingSince: since && since + this.link.offset };
  }

  private waiting(now: number): number | undefined {
    if (now - this.refusedAt > GAVE_UP_MS) this.waitingSince = undefined;
    return this.waitingSince;
  }
}
