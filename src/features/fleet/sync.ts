import { type RedisClient, script } from './client.js';
import { type Collection, decode, type Entry, encode, type Keys, MAX_COLLECTION_BYTES } from './format.js';
import type { Membership } from './membership.js';
import type { RedisStatus } from './status.js';
import { MAX_PAGE, type Page, SYNC, type SyncReply } from './sync-script.js';

interface Cursor {
  readonly collection: Collection;
  position: string;
}

/** Writes this replica's news to Redis and reads the others', one round trip at a time. */
export class Syncer {
  private readonly run;
  private readonly cursors: Cursor[];
  private lastBeatAt = 0;
  /** False at first, and after a sync that may or may not have happened. */
  private isInStep = false;

  constructor(
    redis: RedisClient,
    private readonly keys: Keys,
    private readonly membership: Membership,
    private readonly status: RedisStatus,
    collections: Collection[],
  ) {
    this.run = script<SyncReply>(redis, 'syncCollections', SYNC);
    this.cursors = collections.map((collection) => ({ collection, position: '0' }));
  }

  /** Returns whether there is more to write or to read. */
  async sync({ notifies, isLeaving }: { notifies: boolean; isLeaving: boolean }): Promise<boolean> {
    const { membership, keys, cursors, isInStep } = this;
    // Out of step it only reads, because it needs Redis's time to date entries.
    const batches = cursors.map((cursor) => batchOf(cursor, isInStep ? cursor.collection.outgoing() : []));
    this.isInStep = false;
    const sentAt = membership.clock();
    const [now, lastBeatAt, replicas, pages] = await this.run(
      [keys.scratch, keys.replicas, ...cursors.flatMap(({ collection }) => keys.collection(collection.name))],
      [
        membership.id,
        Number(isLeaving),
        notifies ? keys.channel : '',
        ...batches.flatMap(({ args }) => args),
      ],
    );
    membership.setClock(now, sentAt, membership.clock());
    membership.setReplicas(replicas);
    this.isInStep = true;

    let hasMore = false;
    for (const [index, { cursor, isFull }] of batches.entries()) {
      if (this.read(cursor, pages[index] as Page) || isFull) hasMore = true;
      else if (isInStep) cursor.collection.synced?.();
    }
    // The heartbeat goes with the data, so it shows a flush, a restart and a failover to a stale copy alike.
    const lostData = lastBeatAt < this.lastBeatAt;
    this.lastBeatAt = isLeaving ? 0 : now;
    if (lostData) {
      this.status.lostData();
      for (const cursor of cursors) cursor.position = '0';
    }
    if (isInStep && !lostData) return hasMore;
    for (const { collection } of cursors) collection.resend();
    return true;
  }

  /** Returns whether there is more. */
  private read(cursor: Cursor, [position, hasMore, values]: Page): boolean {
    cursor.position = position;
    for (const value of values) {
      try {
        cursor.collection.receive(decode(value));
      } catch {
        this.status.failed('an entry in redis was ignored', new Error('it is malformed'));
      }
    }
    return hasMore === 1;
  }
}

function batchOf(cursor: Cursor, entries: Iterable<Entry>) {
  const writes: (string | number)[][] = [];
  let bytes = 0;
  let isFull = false;
  for (const entry of entries) {
    const value = encode(entry);
    writes.push([entry.field, value, Math.ceil(entry.endsAt)]);
    bytes += value.length;
    isFull = writes.length >= MAX_PAGE.entries || bytes >= MAX_PAGE.bytes;
    if (isFull) break;
  }
  const args = [
    MAX_COLLECTION_BYTES[cursor.collection.name],
    cursor.position,
    writes.length,
    ...writes.flat(),
  ];
  return { cursor, args, isFull };
}
