import type { ProviderLimits } from '../core/index.js';
import { FairQueue } from './fair-queue.js';
import { Limiter, type SharedLimit } from './limiter.js';

export type { Reservation } from './limiter.js';

// Room under `rpm` and `tpm` returns as time passes, with no event to signal it, so the queue polls.
const RECHECK_MS = 100;

export interface Waiter {
  readonly lane: string;
  readonly tokens: number;
  readonly limits: ProviderLimits;
  /** Called when the waiter's turn has come. */
  admit(): void;
  /** Called when the waiter is dropped from a full queue. */
  evict(): void;
}

/** One provider's configured limits, and the requests that wait for room under them. */
export class ProviderLimiter extends Limiter {
  readonly queue = new FairQueue<Waiter>();
  private recheck: NodeJS.Timeout | undefined;
  private isChecking = false;

  join(waiter: Waiter, capacity: number): void {
    this.queue.add(waiter.lane, waiter, capacity)?.evict();
    this.recheckIn(RECHECK_MS);
  }

  protected override reconsider(): void {
    super.reconsider();
    this.admitNext();
  }

  private admitNext(): void {
    const waiter = this.queue.peek();
    if (!waiter || this.isChecking) return;
    if (!this.hasRoom(waiter.limits, waiter.tokens, this.clock())) this.recheckIn(RECHECK_MS);
    else if (this.shared?.isAnswering) void this.checkThenAdmit(waiter, this.shared);
    else this.admit(waiter);
  }

  /**
   * Asks the shared count first, because a waiter that was admitted and then refused would lose its place in
   * the queue.
   */
  private async checkThenAdmit(waiter: Waiter, shared: SharedLimit): Promise<void> {
    this.isChecking = true;
    const verdict = await shared.check(waiter.limits, waiter.tokens);
    this.isChecking = false;
    this.heed(verdict, waiter.tokens);
    const isStillDue =
      this.queue.peek() === waiter && this.hasRoom(waiter.limits, waiter.tokens, this.clock());
    if (isStillDue) this.admit(waiter);
    else this.admitNext();
  }

  private admit(waiter: Waiter): void {
    this.queue.shift();
    waiter.admit();
    clearTimeout(this.recheck);
    this.recheck = undefined;
    // Waiters are admitted one at a time, so that the next is checked after this one has reserved its room.
    this.recheckIn(0);
  }

  private recheckIn(ms: number): void {
    this.recheck ??= setTimeout(() => {
      this.recheck = undefined;
      this.admitNext();
    }, ms).unref();
  }
}
