import { SlidingCount } from './sliding-count.js';

/** One second more than a minute, so that no 60 s span holds more than the limit. */
export const METER_SECONDS = 61;

/** This process's count of something that has a limit per minute. */
export class Meter extends SlidingCount {
  private elsewhere = 0;
  private heardAt = 0;

  constructor() {
    super(METER_SECONDS);
  }

  /** Until the amount fits: 0 if it does. One over the whole limit fits an idle minute, or it could never pass. */
  waitMs(amount: number, limit: number, now: number): number {
    return this.msUntilAtMost(limit - Math.min(amount, limit), now);
  }

  /** Takes what all replicas have used, for `used` to show. */
  hear(usedByAll: number, now: number): void {
    this.elsewhere = Math.max(0, usedByAll - this.total(now));
    this.heardAt = now;
  }

  /** With the other replicas' part, as it was last heard. */
  used(now: number): number {
    return this.total(now) + (now - this.heardAt < METER_SECONDS * 1000 ? this.elsewhere : 0);
  }
}
