/**
 * How facts are stored in Redis. A new kind of fact is one row of `KINDS`. A new topic of `learned` is shared
 * as it is, and a row of `TOPICS` has its value checked.
 */
import { z } from 'zod';
import { type Fact, isObject, REASONS } from '../../core/index.js';
import { MAX_SESSION_DATA_LENGTH } from '../../state/facts.js';

export const FACT_COLLECTIONS = ['facts', 'pauses', 'lessons', 'session-data'] as const;
export type FactCollection = (typeof FACT_COLLECTIONS)[number];

const DAY_MS = 86_400_000;

const amount = z.number().nonnegative();
const positive = z.number().positive();
const word = z.string().max(200);
const words = z.array(word).max(100);
const reason = z.enum(REASONS);
const dated = z.object({ id: z.string(), at: z.number(), until: z.number(), epoch: z.int().nonnegative() });
const verdict = dated.extend({ onlyCaller: word.optional(), onlyRequest: word.optional() });

const TOPICS = new Map<string, z.ZodType>(
  Object.entries({
    tokenLimit: z.object({
      outputCap: positive.optional(),
      renamed: z.record(z.string(), z.string()).optional(),
    }),
    dropped: words,
    window: positive,
    cutsTo: positive,
    tokenRatio: positive,
    workarounds: words,
    dialect: word,
    plainForm: z.object({ needed: words, suspects: words, untested: words, status: positive }),
  }),
);

interface KindFormat {
  readonly collection: FactCollection;
  readonly body: z.ZodType<object>;
  /** How long Redis keeps a fact after it ends, so that the next one knows which epoch it must beat. */
  readonly keptMs?: number;
}

const KINDS: Record<Fact['kind'], KindFormat> = {
  cooldown: {
    collection: 'facts',
    body: verdict.extend({ reason, strikes: amount }),
    keptMs: DAY_MS,
  },
  breaker: {
    collection: 'facts',
    body: verdict.extend({ open: z.boolean(), reason, cooldownMs: amount }),
    keptMs: DAY_MS,
  },
  degradation: {
    collection: 'facts',
    body: verdict.extend({
      isDegraded: z.boolean(),
      symptom: z.enum(['first_token', 'tokens_per_second', 'failures']),
      usual: amount,
      current: amount,
    }),
    keptMs: DAY_MS,
  },
  pause: {
    collection: 'pauses',
    body: dated.extend({ isPaused: z.boolean() }),
    keptMs: DAY_MS,
  },
  'last-heard': {
    collection: 'facts',
    body: dated.extend({ result: z.enum(['ok', ...REASONS]) }),
  },
  learned: {
    collection: 'lessons',
    body: dated.extend({ caller: word.default(''), value: z.unknown() }).transform((fact) => {
      const topic = TOPICS.get(fact.id.split(' ')[0] as string) ?? z.json();
      return { ...fact, value: topic.parse(fact.value) };
    }),
  },
  'session-data': {
    collection: 'session-data',
    body: dated.extend({ client: z.string().default(''), text: z.string().max(MAX_SESSION_DATA_LENGTH) }),
  },
};

export const FACT_KINDS = Object.keys(KINDS) as Fact['kind'][];

export type FactName = Pick<Fact, 'kind' | 'id'>;

export const fieldOf = ({ kind, id }: FactName): string => `${kind} ${id}`;
export const endOf = ({ kind, until }: Fact): number => until + (KINDS[kind].keptMs ?? 0);
export const collectionOf = ({ kind }: FactName): FactCollection => KINDS[kind].collection;

/** Undefined for a kind that this release does not know. Throws if the body is malformed. */
export function parseFact(body: unknown): Fact | undefined {
  if (!isObject(body)) throw new TypeError('A fact is an object.');
  // Redis may hold session data under its former name, and conversations that are under way depend on it.
  const name = body.kind === 'note' ? 'session-data' : body.kind;
  const kind = FACT_KINDS.find((each) => each === name);
  return kind && ({ kind, ...KINDS[kind].body.parse(body) } as Fact);
}
