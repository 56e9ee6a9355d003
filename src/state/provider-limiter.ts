import type { ProviderLimits } from '../core/index.js';
import { FairQueue } from './fair-queue.js';
import type { Meter } from './meter.js';

// A minute's allowance comes back with time, and nothing announces it.
const RECHECK_MS = 100;

export interface Waiter {
  readonly lane: string;
  readonly tokens: number;
  readonly limits: ProviderLimits;
  /** Its turn has come. */
  admit(): void;
  /** The queue is full. */
  evict(): void;
}

/** One attempt's share of a provider's limits. */
export interface Reservation {
  /** Gives the slot back, and counts the tokens that were used in place of those that were reserved. */
  release(usedTokens: number): void;
}

/** One provider's configured limits: what is in use, and who waits. */
export class ProviderLimiter {
  running = 0;
  readonly queue = new FairQueue<Waiter>();
  private recheck: NodeJS.Timeout | undefined;

  constructor(
    readonly requests: Meter,
    readonly tokens: Meter,
    private readonly clock: () => number,
    /** Every replica's running calls, where there are several. */
    private readonly slots?: Meter,
  ) {}

  hasRoom({ maxConcurrent, rpm, tpm }: ProviderLimits, tokens: number, now: number): boolean {
    if (maxConcurrent !== undefined && !this.hasSlot(maxConcurrent, now)) return false;
    if (rpm !== undefined && !this.requests.fits(1, rpm, now)) return false;
    return tpm === undefined || this.tokens.fits(tokens, tpm, now);
  }

  /** Counts an attempt at once. Where replicas share the limits they may yet refuse it, and `hasRoom` then says no. */
  reserve(
    _limits: ProviderLimits,
    tokens: number,
    now: number,
  ): Reservation | Promise<Reservation | undefined> {
    this.enter(tokens, now);
    return { release: (usedTokens) => this.leave(usedTokens - tokens, now) };
  }

  enter(tokens: number, now: number): void {
    this.running++;
    this.slots?.add(1, now);
    this.requests.add(1, now);
    this.tokens.add(tokens, now);
  }

  /** `correction` is the tokens used less those that `enter` counted at `enteredAt`. */
  leave(correction: number, enteredAt: number): void {
    this.running--;
    this.slots?.add(-1, enteredAt);
    this.tokens.add(correction, enteredAt);
    this.admitNext();
  }

  join(waiter: Waiter, capacity: number): void {
    this.queue.add(waiter.lane, waiter, capacity)?.evict();
    this.recheckIn(RECHECK_MS);
  }

  private hasSlot(maxConcurrent: number, now: number): boolean {
    return this.slots ? this.slots.fits(1, maxConcurrent, now) : this.running < maxConcurrent;
  }

  private admitNext(): void {
    const waiter = this.queue.peek();
    if (!waiter) return;
    const fits = this.hasRoom(waiter.limits, waiter.tokens, this.clock());
    if (fits) {
      this.queue.shift();
      waiter.admit();
      clearTimeout(this.recheck);
      this.recheck = undefined;
    }
    // One at a time: the next is judged once this one has taken its share.
    this.recheckIn(fits ? 0 : RECHECK_MS);
  }

  private recheckIn(ms: number): void {
    this.recheck ??= setTimeout(() => {
      this.recheck = undefined;
      this.admitNext();
    }, ms).unref();
  }
}
