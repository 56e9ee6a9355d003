import type { ErrorResponse } from '../core/index.js';
import type { Memory, MemoryAccount } from '../core/memory.js';
import { InFlightSet } from './in-flight-set.js';

/** The shares of callers who have left are kept until there are this many, so that a request seldom makes one. */
const MIN_SHARES_KEPT = 1000;

/** What all of one caller's requests hold. */
interface Share {
  requests: number;
  bytes: number;
}

/** A request that takes up room. */
export interface Occupant {
  readonly claim: Claim;
  /** How much is lost if it is ended now. Only the order of these numbers matters. */
  readonly progress: number;
  /** Ends the request with this error, and frees its bytes. */
  giveWay(error: ErrorResponse): void;
}

const gaveWay = (limit: string): ErrorResponse => ({
  status: 503,
  code: 'proxy_overloaded',
  message: `The proxy is full (limits.${limit}), and this request gave way because its client holds the most. Try again shortly.`,
  retryAfterMs: 1000,
});

/** One request's part of the capacity: a place among those in flight, and its bytes. */
export class Claim implements MemoryAccount {
  bytes = 0;
  place = -1;

  constructor(
    private readonly capacity: Capacity<Occupant>,
    readonly share: Share,
    /** A later request has a higher number. */
    readonly number: number,
  ) {}

  /** Whether this many more bytes fit under `ceiling`, or would once a larger holder gave way. Nothing is taken. */
  mayTake(bytes: number, ceiling: number): boolean {
    const { capacity, share } = this;
    return (
      capacity.memory.held + bytes <= ceiling || capacity.largest('bytes', share.bytes + bytes) !== undefined
    );
  }

  change(bytes: number, ceiling?: number): boolean {
    const { capacity, share } = this;
    while (!capacity.memory.change(bytes, ceiling))
      if (!capacity.evict('bytes', share.bytes + bytes)) return false;
    this.bytes += bytes;
    share.bytes += bytes;
    return true;
  }
}

/**
 * Shares `max_in_flight` and `max_buffered` among callers. One caller may use all the room that is free. When there
 * is none, the caller that holds the most loses a request, unless the newcomer would then hold as much.
 */
export class Capacity<Request extends Occupant> {
  readonly open = new InFlightSet<Request>();
  private readonly shares = new Map<string, Share>();
  private sweepAt = MIN_SHARES_KEPT;
  private claims = 0;

  constructor(readonly memory: Memory) {}

  /** Makes room for another of this caller's requests, which must `enter` at once. Undefined if there is none. */
  claim(caller: string, maxInFlight: number): Claim | undefined {
    const share = this.shares.get(caller) ?? this.newShare(caller);
    if (this.open.size >= maxInFlight && !this.evict('requests', share.requests + 1)) return undefined;
    return new Claim(this, share, ++this.claims);
  }

  enter(request: Request): void {
    request.claim.place = this.open.add(request);
    request.claim.share.requests++;
  }

  /** A request that has left already is ignored. */
  leave(request: Request): void {
    if (this.open.remove(request, request.claim.place)) request.claim.share.requests--;
  }

  /** The share that holds the most, if it holds more than `floor`. */
  largest(measure: keyof Share, floor: number): Share | undefined {
    let largest: Share | undefined;
    for (const share of this.shares.values())
      if (share[measure] > (largest?.[measure] ?? floor)) largest = share;
    return largest;
  }

  /** Ends one request of the largest holder. False if nobody holds more than `floor`. */
  evict(measure: keyof Share, floor: number): boolean {
    const share = this.largest(measure, floor);
    if (!share) return false;
    const own = this.open
      .members()
      .filter(({ claim }) => claim.share === share && (measure === 'requests' || claim.bytes > 0));
    if (own.length === 0) return false;
    const loser = own.reduce(measure === 'bytes' ? larger : leastAdvanced);
    this.leave(loser);
    loser.giveWay(gaveWay(measure === 'bytes' ? 'max_buffered' : 'max_in_flight'));
    return true;
  }

  private newShare(caller: string): Share {
    const { shares } = this;
    if (shares.size >= this.sweepAt) {
      for (const [name, { requests, bytes }] of shares) if (requests + bytes === 0) shares.delete(name);
      this.sweepAt = Math.max(MIN_SHARES_KEPT, 2 * shares.size);
    }
    const share = { requests: 0, bytes: 0 };
    shares.set(caller, share);
    return share;
  }
}

const larger = <T extends Occupant>(a: T, b: T): T => (b.claim.bytes > a.claim.bytes ? b : a);

/** Of two that are equally far on, the newer has waited less. */
const leastAdvanced = <T extends Occupant>(a: T, b: T): T =>
  (b.progress - a.progress || a.claim.number - b.claim.number) < 0 ? b : a;
