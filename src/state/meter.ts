import { SlidingCount } from './sliding-count.js';

/** One second more than a minute, so that no 60 s span holds more than the limit. */
export const METER_SECONDS = 61;

/** Counts something that has a limit per minute. Both calls read and write memory only. */
export interface Meter {
  /** An amount over the whole limit fits an idle minute, or it could never pass. */
  fits(amount: number, limit: number, now: number): boolean;
  /** A negative amount, with the time of the original, corrects an estimate. */
  add(amount: number, at: number): void;
  used(now: number): number;
}

export class LocalMeter implements Meter {
  private readonly count = new SlidingCount(METER_SECONDS);

  fits(amount: number, limit: number, now: number): boolean {
    return this.used(now) + Math.min(amount, limit) <= limit;
  }

  add(amount: number, at: number): void {
    this.count.add(amount, at);
  }

  used(now: number): number {
    return this.count.total(now);
  }
}
