/**
 * What Understudy keeps in Redis. Releases that share a version share their state, so a change that an
 * older release would misread needs a new one. New fields in a body do not: readers ignore them.
 */
import { z } from 'zod';
import { REASONS } from '../../core/index.js';
import { MAX_SESSION_DATA_LENGTH } from '../../state/facts.js';

const VERSION = 'v1';

/** A shelf holds entries that every replica reads. Over this many bytes, it loses the oldest. */
export const SHELF_BYTES = {
  facts: 16 * 2 ** 20,
  notes: 64 * 2 ** 20,
  totals: 64 * 2 ** 20,
  reports: 64 * 2 ** 20,
};

export type Shelf = keyof typeof SHELF_BYTES;

export function keysUnder(prefix: string) {
  const root = `${prefix}:${VERSION}:`;
  return {
    /** A sorted set of replicas, by when each was last heard from. */
    replicas: `${root}replicas`,
    /** The channel that tells replicas to look now. It carries no state, so a message may be missed. */
    bell: `${root}bell`,
    /** A hash of entries, and two sorted sets of its fields: by when written, and by when they expire. */
    shelf: (shelf: Shelf) => [`${root}${shelf}`, `${root}${shelf}:written`, `${root}${shelf}:ends`],
    probe: (breakerKey: string, epoch: number) => `${root}probe:${epoch}:${breakerKey}`,
    cache: (key: string) => `${root}cache:${key}`,
  };
}

export type Keys = ReturnType<typeof keysUnder>;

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

const amount = z.number().nonnegative();
const reason = z.enum(REASONS);
const dated = { id: z.string(), at: z.number(), until: z.number(), epoch: z.int().nonnegative() };
const params = z.object({
  outputCap: z.number().positive().optional(),
  renamed: z.record(z.string(), z.string()).optional(),
  dropped: z.array(z.string()).optional(),
});

/** What this format calls each kind of fact. */
export const STORED_KINDS = {
  cooldown: 'rest',
  breaker: 'breaker',
  learned: 'lesson',
  'session-data': 'note',
} as const;

const kind = <K extends keyof typeof STORED_KINDS>(name: K) =>
  z.literal(STORED_KINDS[name]).transform(() => name);

export const factBody = z.union([
  z.object({ kind: kind('cooldown'), ...dated, reason, strikes: amount }),
  z.object({ kind: kind('breaker'), ...dated, open: z.boolean(), reason, cooldownMs: amount }),
  z
    .object({ kind: kind('learned'), ...dated, value: z.union([z.number().positive(), params]) })
    .refine(({ id, value }) => id.startsWith('params ') === (typeof value === 'object')),
  z.object({ kind: kind('session-data'), ...dated, text: z.string().max(MAX_SESSION_DATA_LENGTH) }),
]);

/** One contributor's running total. */
export const totalBody = z.object({ name: z.string(), contributor: z.string(), amount, until: z.number() });

/** One replica's use of one limit. */
export const reportBody = z.object({
  name: z.string(),
  replica: z.string(),
  /** Pairs of a time and an amount that counts until then, even if the replica dies. */
  spent: z.array(z.tuple([z.number(), z.number()])).optional(),
  /** In use by its running calls. */
  held: amount.optional(),
  /** How much more it may take before it reports again. */
  claim: amount.optional(),
  waitingSince: z.number().optional(),
});

export type Report = Omit<z.infer<typeof reportBody>, 'name' | 'replica'>;
