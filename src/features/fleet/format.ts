/**
 * What Understudy keeps in Redis. Spend, pauses and stored responses must outlive an upgrade, so a change to
 * their keys or bodies needs a way to read the old ones. Everything else may lapse.
 */
import type { RedisSettings } from '../../core/index.js';

const VERSION = 'v1';

/** A replica that has been silent for this long is taken for dead, and loses what it held. */
export const LEASE_MS = 3000;

/** A collection holds entries that every replica reads. Over this many bytes, it loses the oldest. */
export const MAX_COLLECTION_BYTES = {
  /** Cooldowns, breakers and degraded targets, for about a day. */
  facts: 16 * 2 ** 20,
  /** The providers and targets that an operator has paused. */
  pauses: 16 * 2 ** 20,
  /** What was learned about models, for a day. As with session data, the replicas decide what is evicted. */
  lessons: 16 * 2 ** 20,
  /** Session data, for a day. All that a replica holds fits, so the replicas decide what is evicted. */
  'session-data': 128 * 2 ** 20,
  /** Spend by client and process, until an hour past the budget's period. */
  totals: 64 * 2 ** 20,
  /** Each replica's estimate of its spend in flight. */
  reports: 64 * 2 ** 20,
};

export type CollectionName = keyof typeof MAX_COLLECTION_BYTES;

/** These collections outlive an upgrade, so they stay under the keys that they were first stored under. */
const STORED_AS: Partial<Record<CollectionName, string>> = { pauses: 'more-facts', 'session-data': 'notes' };

export function keysOf({ prefix, cluster }: RedisSettings) {
  const root = `${prefix}:${VERSION}:`;
  // A script's keys must share a cluster's slot, which the part in braces decides.
  const synced = cluster ? `{${prefix}}:${VERSION}:` : root;
  return {
    scratch: `${synced}scratch`,
    /** A sorted set of replicas, by when each was last heard from. */
    replicas: `${synced}replicas`,
    /** The pub/sub channel that tells replicas to sync now. It carries no state, so a message may be missed. */
    channel: `${root}bell`,
    /** A hash of entries, and two sorted sets of its fields: by when written, and by when they expire. */
    collection: (name: CollectionName) =>
      ['', ':written', ':ends'].map((part) => synced + (STORED_AS[name] ?? name) + part),
    limit: (name: string) =>
      ['scratch', 'requests', 'tokens', 'slots', 'line'].map((part) => `${root}limit:{${name}}:${part}`),
    probe: (breakerKey: string, epoch: number) => `${root}probe:${epoch}:${breakerKey}`,
    /** A hash of one end user's spend. `user-spend.ts` gives its fields. */
    user: (idDigest: string) => `${root}user:${idDigest}`,
    claim: (name: string) => `${root}claim:${name}`,
    cache: (key: string) => `${root}cache:${key}`,
  };
}

export type Keys = ReturnType<typeof keysOf>;

/** Every time in an entry is in milliseconds on Redis's clock. */
export interface Entry {
  readonly field: string;
  /** An entry never replaces one of a higher rank, so writes may repeat and arrive in any order. */
  readonly rank: readonly [number, number];
  readonly endsAt: number;
  readonly body: object;
}

export const encode = ({ rank, body }: Entry): string => `${rank[0]} ${rank[1]} ${JSON.stringify(body)}`;
export const decode = (value: string): unknown => JSON.parse(value.slice(value.indexOf('{')));

/** This replica's side of one collection. */
export interface Collection {
  readonly name: CollectionName;
  /** What is yet to be written. The reader may stop early, and get the rest next time. */
  outgoing(): Iterable<Entry>;
  /** Takes the body of an entry. Throws if it is malformed. */
  receive(body: unknown): void;
  /** All that was outgoing is written, and all that was written before it has been received. */
  synced?(): void;
  /** Redis may have lost anything. */
  resend(): void;
}
