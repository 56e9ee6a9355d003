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

  /**
   * The wait until `amount` fits under the limit, or 0 if it fits now. An amount larger than the whole limit
   * is let in after an idle minute, since it could otherwise never pass.
   */
  waitMs(amount: number, limit: number, now: number): number {
    return this.msUntilAtMost(limit - Math.min(amount, limit), now);
  }

  /** Records what all the replicas together have used, for `used` to report. */
  hear(usedByAll: number, now: number): void {
    this.elsewhere = Math.max(0, usedByAll - this.total(now));
    this.heardAt = now;
  }

  /** What this process has used, plus what the other replicas had used when it last heard. */
  used(now: number): number {
    return this.total(now) + (now - this.heardAt < METER_SECONDS * 1000 ? this.elsewhere : 0);
  }
}
