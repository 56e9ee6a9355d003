import type { ProviderLimits } from '../core/index.js';
import { Meter } from './meter.js';

// Replicas do not announce that they have freed a slot, so a refused request asks again after this long.
const ASK_AGAIN_MS = 50;

/** The limits of a provider or of a client. */
export type RateLimits = Partial<ProviderLimits>;

/** The room that one request has taken under the limits. */
export interface Reservation {
  /** Gives the slot back, and counts the tokens that were used in place of those that were reserved. */
  release(usedTokens: number): void;
}

/** Whether the count that replicas share has room for a request. */
export interface LimitVerdict {
  /**
   * The limit that has no room, if any. `share` means that the shared count did not answer, and this
   * replica's own share is used up.
   */
  readonly lacks?: keyof RateLimits | 'share';
  readonly waitMs?: number;
  /** What all the replicas have used in the last minute. */
  readonly used?: { readonly requests: number; readonly tokens: number };
  readonly reservation?: Reservation;
}

/** The count of one set of limits over all replicas. Its promises never reject, and settle quickly. */
export interface SharedLimit {
  readonly isAnswering: boolean;
  /** How many replicas there were when the shared count last answered. */
  readonly replicas: number;
  /**
   * Reserves room for a request. If the shared count does not answer in time, the room is granted only if
   * `fitsShare`: the request fits this replica's equal share. While `isAnswering` is false it is granted at
   * once, because `Limiter` has already checked that share.
   */
  reserve(limits: RateLimits, tokens: number, fitsShare: boolean): Reservation | Promise<LimitVerdict>;
  /** Reserves nothing, but keeps this replica's place in the line for a slot. */
  check(limits: RateLimits, tokens: number): Promise<LimitVerdict>;
}

const shareOf = (limit: number, replicas: number) => Math.max(1, Math.floor(limit / replicas));

/** Enforces `rpm`, `tpm` and `maxConcurrent`, first within this process and then across replicas. */
export class Limiter {
  running = 0;
  readonly requests = new Meter();
  readonly tokens = new Meter();
  /**
   * Set when the shared count has just refused a request. It would also refuse any other with at least this
   * many tokens.
   */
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

  /**
   * Counts a request at once. If replicas share the limits, the shared count may still refuse it: the
   * promise then gives undefined, and `hasRoom` is false for a while.
   */
  reserve(
    limits: RateLimits,
    tokens: number,
    now: number,
    requests = 1,
  ): Reservation | Promise<Reservation | undefined> {
    const { shared } = this;
    const asked = shared?.reserve(limits, tokens, this.ownWaitMs(limits, tokens, now, shared.replicas) === 0);
    this.count(1, requests, tokens, now);
    const holding = (elsewhere?: Reservation): Reservation => ({
      release: (usedTokens) => {
        this.count(-1, 0, usedTokens - tokens, now);
        elsewhere?.release(usedTokens);
        this.reconsider();
      },
    });
    if (!(asked instanceof Promise)) return holding(asked);
    return asked.then((verdict) => {
      if (verdict.lacks) this.count(-1, -requests, -tokens, now);
      this.heed(verdict, tokens);
      return verdict.lacks ? undefined : holding(verdict.reservation);
    });
  }

  /** What all the replicas have used in the last minute, or this process alone if they cannot be asked. */
  async used(limits: RateLimits): Promise<{ requests: number; tokens: number }> {
    const verdict = this.shared?.isAnswering ? await this.shared.check(limits, 0) : undefined;
    const now = this.clock();
    return verdict?.used ?? { requests: this.requests.total(now), tokens: this.tokens.total(now) };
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

  /** Forgets the last refusal, because there may be room again. */
  protected reconsider(): void {
    this.refusal = undefined;
  }

  private count(running: number, requests: number, tokens: number, at: number): void {
    this.running += running;
    this.requests.add(requests, at);
    this.tokens.add(tokens, at);
  }

  /** The wait for room by this process's own count, with each limit divided equally among `replicas`. */
  private ownWaitMs({ maxConcurrent, rpm, tpm }: RateLimits, tokens: number, now: number, replicas: number) {
    return Math.max(
      maxConcurrent !== undefined && this.running >= shareOf(maxConcurrent, replicas) ? ASK_AGAIN_MS : 0,
      rpm === undefined ? 0 : this.requests.waitMs(1, shareOf(rpm, replicas), now),
      tpm === undefined ? 0 : this.tokens.waitMs(tokens, shareOf(tpm, replicas), now),
    );
  }
}
