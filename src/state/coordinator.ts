import type { Breaker } from '../core/index.js';
import type { SharedLimit } from './limiter.js';

/**
 * A sum that only grows, such as a month's spend. Each contributor reports its running total rather than
 * each increment, so a report that arrives twice is counted once.
 */
export interface Total {
  raise(contributor: string, runningTotal: number): void;
  /** Sets what this process expects its running requests to add. */
  expect(amount: number): void;
  /** The sum of all the contributors' totals. */
  settled(): number;
  contributors(): Iterable<string>;
  /** What this process and the others expect to add. */
  expected(): number;
}

/** A cache that replicas share. Neither method fails: a cache that cannot be reached acts as an empty one. */
export interface SharedCache {
  get(key: string): Promise<Buffer | undefined>;
  set(key: string, value: Buffer, lifeMs: number): void;
}

/** Values that must not be missed, where a cache's may be. */
export interface SharedStore {
  /** Undefined means that there is no such value. It rejects if that cannot be known by `deadline`, on the clock of `performance.now`. */
  get(key: string, deadline: number): Promise<{ value: Buffer; lifeMs: number } | undefined>;
  /** Resolves to false if the write was not confirmed. An immutable value that is there already only has its life extended. */
  set(key: string, value: Buffer, lifeMs: number, isImmutable?: boolean): Promise<boolean>;
}

/** Dollars by the UTC day on which they were spent. */
export type DailySpend = Map<number, number>;

/** What one replica knows of one end user. Times are on the wall clock. */
export interface UserNews {
  readonly user: string;
  /** The id of the ledger that this replica writes to. */
  readonly ledger: string;
  /** That ledger's totals. They replace the shared ones only if they are larger, so they may be told twice. */
  readonly recorded?: DailySpend;
  /** A cost to add, which must be told only once. */
  readonly charge?: { readonly day: number; readonly usd: number };
  /** What the user's running requests here are expected to cost, and how long they can still last. */
  readonly running: { readonly usd: number; readonly forMs: number };
  /** Days before `firstDay` may be forgotten now, and the whole user after `lifeMs`. */
  readonly kept: { readonly firstDay: number; readonly lifeMs: number };
}

/** End users' spend over all replicas. Unlike a `Total`, it is asked for one user at a time. No method fails. */
export interface SharedUserSpend {
  /** Rises whenever spend may have been missed or lost, and so must be told again. */
  readonly gaps: number;
  /** Resolves to false if the news may not have arrived. */
  tell(news: UserNews): Promise<boolean>;
  /** Tells the news, and quickly gives all the replicas' spend and what the others expect to add, or undefined. */
  ask(news: UserNews): Promise<{ spent: DailySpend; runningElsewhere: number } | undefined>;
}

/** What replicas must agree on, rather than merely tell each other. */
export interface Coordinator {
  /** Whether the other replicas can be told anything now. A proxy with no Redis does not have this method. */
  isConnected?(): boolean;
  mayProbe(breaker: Pick<Breaker, 'id' | 'epoch'>): boolean;
  /**
   * True for the one replica that asks first. The name is free again once none has asked for `lifeMs`.
   * It never fails: a replica that cannot reach the others wins.
   */
  claim(name: string, lifeMs: number): Promise<boolean>;
  /** The count of a limit over all replicas. Each call makes a new one, so keep the result. */
  limit?(name: string): SharedLimit;
  /**
   * A total over all replicas, which may be forgotten after `until`. Keep the result rather than ask again.
   */
  total(name: string, until: number): Total;
  readonly cache?: SharedCache;
  readonly store?: SharedStore;
  readonly userSpend?: SharedUserSpend;
}

export class LocalTotal implements Total {
  protected readonly parts = new Map<string, number>();
  private sum = 0;
  private inFlight = 0;

  raise(contributor: string, runningTotal: number): void {
    const known = this.parts.get(contributor) ?? 0;
    if (runningTotal <= known) return;
    this.parts.set(contributor, runningTotal);
    this.sum += runningTotal - known;
  }

  expect(amount: number): void {
    this.inFlight = amount;
  }

  settled(): number {
    return this.sum;
  }

  contributors(): Iterable<string> {
    return this.parts.keys();
  }

  expected(): number {
    return this.inFlight;
  }
}

export const ALONE: Coordinator = {
  mayProbe: () => true,
  claim: async () => true,
  total: () => new LocalTotal(),
};
