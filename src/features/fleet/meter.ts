import { LocalMeter, METER_SECONDS } from '../../state/meter.js';
import type { Report } from './format.js';
import { Share } from './share.js';

/** A limit per minute, over the whole fleet. */
export class SharedMeter extends Share {
  protected position = 0;
  private readonly local = new LocalMeter();
  /** Amounts by the time at which they stop counting. */
  private readonly spent = new Map<number, number>();
  private isReported = true;

  add(amount: number, at: number): void {
    if (amount === 0) return;
    this.local.add(amount, at);
    const until = (Math.floor(at / 1000) + METER_SECONDS) * 1000;
    const before = this.spent.get(until);
    if (before === undefined) this.forgetLapsed(at);
    this.spent.set(until, (before ?? 0) + amount);
    this.isReported = false;
    if (amount < 0) return;
    this.position += amount;
    this.took();
  }

  protected own(now: number): number {
    return this.local.used(now);
  }

  protected hasChanged(): boolean {
    return !this.isReported;
  }

  protected describe(now: number): Report {
    this.isReported = true;
    this.forgetLapsed(now);
    return { spent: [...this.spent].map(([until, amount]) => [until + this.link.offset, amount]) };
  }

  private forgetLapsed(now: number): void {
    for (const until of this.spent.keys()) if (until <= now) this.spent.delete(until);
  }
}
