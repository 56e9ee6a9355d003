import type { ProviderLimits } from '../core/index.js';
import { Meter } from './meter.js';

// Nothing announces that another replica has made room.
const ASK_AGAIN_MS = 50;

/** A provider's or a client's. */
export type RateLimits = Partial<ProviderLimits>;

/** One call's part of the limits. */
export interface Reservation {
  /** Gives the slot back, and counts the tokens that were used in place of those that were reserved. */
  release(usedTokens: number): void;
}

/** What the shared count says of a call. */
export interface LimitVerdict {
  /** What has no room for it, if anything: a limit, or with no answer this replica's share. */
  readonly lacks?: keyof RateLimits | 'share';
  readonly waitMs?: number;
  /** By all replicas, in the last minute. */
  readonly used?: { readonly requests: number; readonly tokens: number };
  readonly reservation?: Reservation;
}

/** The count that replicas share of one set of limits. No call rejects, or takes long. */
export interface SharedLimit {
  readonly isAnswering: boolean;
  /** How many there were when it last answered. */
  readonly replicas: number;
  /** With no answer in time, `fitsShare` decides. While it is not answering, the caller has decided. */
  reserve(limits: RateLimits, tokens: number, fitsShare: boolean): Reservation | Promise<LimitVerdict>;
  /** Reserves nothing, but keeps this replica's place in the line for a slot. */
  check(limits: RateLimits, tokens: number): Promise<LimitVerdict>;
}

const shareOf = (limit: number, replicas: number) => Math.max(1, Math.floor(limit / replicas));

/** Holds calls to `rpm`, `tpm` and `maxConcurrent`: in this process, and then across replicas. */
export class Limiter {
  running = 0;
  readonly requests = new Meter();
  readonly tokens = new Meter();
  /** The shared count has just turned a call away, and would do the same to any of this many tokens. */
  private refusal: { tokens: number; waitMs: number } | undefined;
  private refusalTimer: NodeJS.Timeout | undefined;

  constructor(
    protected readonly clock: () => number,
    protected readonly shared?: SharedLimit,
  ) {}

  hasRoom(limits: RateLimits, tokens: number, now: number): boolean {
    return this.waitMs(limits, tokens, now) === 0;
  }

  /** The least time until there is room, as far as this process knows: 0 if there is now. */
  waitMs(limits: RateLimits, tokens: number, now: number): number {
    const { shared, refusal } = this;
    const own = this.ownWaitMs(limits, tokens, now, !shared || shared.isAnswering ? 1 : shared.replicas);
    return refusal && tokens >= refusal.tokens ? Math.max(own, refusal.waitMs) : own;
  }

  /** Counts a call at once. Where replicas share the limits they may yet refuse it, and `hasRoom` then says no. */
  reserve(limits: RateLimits, tokens: number, now: number): Reservation | Promise<Reservation | undefined> {
    const { shared } = this;
    const asked = shared?.reserve(limits, tokens, this.ownWaitMs(limits, tokens, now, shared.replicas) === 0);
    this.count(1, 1, tokens, now);
    const holding = (elsewhere?: Reservation): Reservation => ({
      release: (usedTokens) => {
        this.count(-1, 0, usedTokens - tokens, now);
        elsewhere?.release(usedTokens);
        this.reconsider();
      },
    });
    if (!(asked instanceof Promise)) return holding(asked);
    return asked.then((verdict) => {
      if (verdict.lacks) this.count(-1, -1, -tokens, now);
      this.heed(verdict, tokens);
      return verdict.lacks ? undefined : holding(verdict.reservation);
    });
  }

  protected heed({ lacks, waitMs, used }: LimitVerdict, tokens: number): void {
    if (used) {
      this.requests.hear(used.requests, this.clock());
      this.tokens.hear(used.tokens, this.clock());
    }
    if (!lacks) return;
    this.refusal = { tokens: lacks === 'tpm' ? tokens : 0, waitMs: waitMs || ASK_AGAIN_MS };
    clearTimeout(this.refusalTimer);
    this.refusalTimer = setTimeout(() => this.reconsider(), ASK_AGAIN_MS).unref();
  }

  /** There may be room again. */
  protected reconsider(): void {
    this.refusal = undefined;
  }

  private count(running: number, requests: number, tokens: number, at: number): void {
    this.running += running;
    this.requests.add(requests, at);
    this.tokens.add(tokens, at);
  }

  /** By this process's own count, against an equal share of each limit. */
  private ownWaitMs({ maxConcurrent, rpm, tpm }: RateLimits, tokens: number, now: number, replicas: number) {
    return Math.max(
      maxConcurrent !== undefined && this.running >= shareOf(maxConcurrent, replicas) ? ASK_AGAIN_MS : 0,
      rpm === undefined ? 0 : this.requests.waitMs(1, shareOf(rpm, replicas), now),
      tpm === undefined ? 0 : this.tokens.waitMs(tokens, shareOf(tpm, replicas), now),
    );
  }
}
