import type { ErrorResponse } from '../core/index.js';
import type { Memory, MemoryAccount } from '../core/memory.js';
import { InFlightSet } from './in-flight-set.js';

/** The shares of callers who have left are kept until there are this many, so that a request seldom makes one. */
const MIN_SHARES_KEPT = 1000;

/** What all of one caller's requests hold. */
interface Share {
  requests: number;
  bytes: number;
  readonly holders: Set<Holder>;
}

type Measure = 'requests' | 'bytes';

/** Holds bytes from one request to the next, and has no place in flight. A WebSocket is one. */
export interface Holder extends Pick<Occupant, 'claim' | 'giveWay'> {
  /** Its client waits for nothing from it, so it goes before any request does. */
  readonly isIdle: boolean;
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
      capacity.memory.held + bytes <= ceiling ||
      capacity.largest('bytes', share.bytes + bytes) !== undefined ||
      idleIn(share) !== undefined
    );
  }

  change(bytes: number, ceiling?: number): boolean {
    const { capacity, share } = this;
    while (!capacity.memory.change(bytes, ceiling))
      if (!capacity.evict('bytes', share.bytes + bytes) && !closeIdle(share, this)) return false;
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
    const claim = this.claimOf(caller);
    return this.open.size < maxInFlight || this.evict('requests', claim.share.requests + 1)
      ? claim
      : undefined;
  }

  /** A claim with no place in flight, which must take some bytes at once. */
  claimOf(caller: string): Claim {
    return new Claim(this, this.shares.get(caller) ?? this.newShare(caller), ++this.claims);
  }

  enter<Own extends Request>(request: Own): Own {
    request.claim.place = this.open.add(request);
    request.claim.share.requests++;
    return request;
  }

  /** A request that has left already is ignored. */
  leave(request: Request): void {
    if (this.open.remove(request, request.claim.place)) request.claim.share.requests--;
  }

  /** The share that holds the most, if it holds more than `floor`. */
  largest(measure: Measure, floor: number): Share | undefined {
    let largest: Share | undefined;
    for (const share of this.shares.values())
      if (share[measure] > (largest?.[measure] ?? floor)) largest = share;
    return largest;
  }

  /** Ends one request or connection of the largest share. False if nobody holds more than `floor`. */
  evict(measure: Measure, floor: number): boolean {
    const share = this.largest(measure, floor);
    if (!share) return false;
    if (measure === 'bytes' && closeIdle(share)) return true;
    const own = this.open
      .members()
      .filter(({ claim }) => claim.share === share && (measure === 'requests' || claim.bytes > 0));
    const request = own.length > 0 ? own.reduce(measure === 'bytes' ? larger : leastAdvanced) : undefined;
    const holders = measure === 'bytes' ? [...share.holders] : [];
    const loser = holders.reduce<Request | Holder | undefined>((a, b) => (a ? larger(a, b) : b), request);
    if (request && loser === request) this.leave(request);
    loser?.giveWay(gaveWay(measure === 'bytes' ? 'max_buffered' : 'max_in_flight'));
    return loser !== undefined;
  }

  private newShare(caller: string): Share {
    const { shares } = this;
    if (shares.size >= this.sweepAt) {
      for (const [name, { requests, bytes }] of shares) if (requests + bytes === 0) shares.delete(name);
      this.sweepAt = Math.max(MIN_SHARES_KEPT, 2 * shares.size);
    }
    const share = { requests: 0, bytes: 0, holders: new Set<Holder>() };
    shares.set(caller, share);
    return share;
  }
}

/** The oldest, apart from the one that is asking for room. */
function idleIn({ holders }: Share, asking?: Claim): Holder | undefined {
  for (const holder of holders) if (holder.isIdle && holder.claim !== asking) return holder;
  return undefined;
}

function closeIdle(share: Share, asking?: Claim): boolean {
  const holder = idleIn(share, asking);
  holder?.giveWay(gaveWay('max_buffered'));
  return holder !== undefined;
}

const larger = <T extends Pick<Occupant, 'claim'>>(a: T, b: T): T => (b.claim.bytes > a.claim.bytes ? b : a);

/** Of two that are equally far on, the newer has waited less. */
const leastAdvanced = <T extends Occupant>(a: T, b: T): T =>
  (b.progress - a.progress || a.claim.number - b.claim.number) < 0 ? b : a;
