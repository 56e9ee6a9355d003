import type { Redis } from 'ioredis';
import type { Breaker } from '../../core/index.js';
import { decode, type Entry, encode, type Keys, SHELF_BYTES } from './format.js';
import type { Link, Part } from './membership.js';
import {
  EXCHANGE,
  type Exchanged,
  LEASE,
  type LeaseAction,
  type LeaseAnswer,
  PAGE,
  type Page,
} from './sync-script.js';

type Argument = string | number;

interface Scripted extends Redis {
  exchange(keyCount: number, keys: string[], args: Argument[]): Promise<Exchanged>;
  lease(key: string, replica: string, action: LeaseAction): Promise<LeaseAnswer>;
}

interface Reader {
  readonly part: Part;
  cursor: string;
}

export interface Outcome {
  readonly peers: string[];
  /** There is more to send or to read. */
  readonly hasMore: boolean;
  /** Redis no longer has what it had acknowledged. */
  readonly lostData: boolean;
}

/** Trades entries between Redis and the parts, one round trip at a time. */
export class Exchange {
  private readonly redis: Scripted;
  private readonly readers: Reader[];
  private signedAt = 0;
  /** False at first, and after a trade that may or may not have happened. */
  private isInStep = false;

  constructor(
    redis: Redis,
    private readonly keys: Keys,
    private readonly link: Link,
    parts: Part[],
    private readonly onMalformed: () => void,
  ) {
    redis.defineCommand('exchange', { lua: EXCHANGE });
    redis.defineCommand('lease', { lua: LEASE, numberOfKeys: 1 });
    this.redis = redis as Scripted;
    this.readers = parts.map((part) => ({ part, cursor: '0' }));
  }

  async trade({ rings, isLeaving }: { rings: boolean; isLeaving: boolean }): Promise<Outcome> {
    const { link, keys, isInStep } = this;
    // Out of step it only reads: it needs Redis's time to date entries, and the others' claims to make its own.
    const batches = this.readers.map((reader) => ({
      reader,
      ...batchOf(reader, isInStep ? reader.part.outgoing() : []),
    }));
    const names = [keys.replicas, ...batches.flatMap(({ reader }) => keys.shelf(reader.part.shelf))];
    const args = [link.id, Number(isLeaving), rings ? keys.bell : '', ...batches.flatMap(({ args }) => args)];

    this.isInStep = false;
    const sentAt = link.clock();
    const [now, signedAt, replicas, pages] = await this.redis.exchange(names.length, names, args);
    link.setClock(now, sentAt, link.clock());
    this.isInStep = true;

    let hasMore = false;
    for (const [index, { reader, isFull }] of batches.entries()) {
      const isBehind = this.read(reader, pages[index] as Page) || isFull;
      if (isBehind) hasMore = true;
      else if (isInStep) reader.part.confirm?.();
    }
    // The signature goes with the data, so it shows a flush, a restart and a failover to a stale copy alike.
    const lostData = signedAt < this.signedAt;
    this.signedAt = isLeaving ? 0 : now;
    if (lostData) for (const reader of this.readers) reader.cursor = '0';
    if (lostData || !isInStep) {
      for (const { part } of this.readers) part.repost();
      hasMore = true;
    }
    return { peers: replicas.filter((replica) => replica !== link.id), hasMore, lostData };
  }

  readonly lease = ({ id, epoch }: Breaker, action: LeaseAction): Promise<LeaseAnswer> =>
    this.redis.lease(this.keys.probe(id, epoch), this.link.id, action);

  /** Returns whether there is more. */
  private read(reader: Reader, [cursor, hasMore, values]: Page): boolean {
    reader.cursor = cursor;
    for (const value of values) {
      try {
        reader.part.hear(decode(value));
      } catch {
        this.onMalformed();
      }
    }
    return hasMore === 1;
  }
}

function batchOf({ part, cursor }: Reader, entries: Iterable<Entry>): { args: Argument[]; isFull: boolean } {
  const writes: Argument[][] = [];
  let bytes = 0;
  let isFull = false;
  for (const entry of entries) {
    const value = encode(entry);
    writes.push([entry.field, value, Math.ceil(entry.endsAt)]);
    bytes += value.length;
    isFull = writes.length >= PAGE.entries || bytes >= PAGE.bytes;
    if (isFull) break;
  }
  return { args: [SHELF_BYTES[part.shelf], cursor, writes.length, ...writes.flat()], isFull };
}
