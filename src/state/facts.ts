import { LRUCache } from 'lru-cache';
import type { Fact } from '../core/index.js';
import { FairCache } from './fair-cache.js';

const MAX_FACTS = 10_000;
const MAX_LESSON_BYTES = 8 * 2 ** 20;
const MAX_SESSION_DATA_BYTES = 64 * 2 ** 20;
const ENTRY_OVERHEAD_BYTES = 300;
export const MAX_SESSION_DATA_LENGTH = 256 * 2 ** 10;

type Kind = Fact['kind'];
type FactOf<K extends Kind> = Extract<Fact, { kind: K }>;

/**
 * Orders any two facts with the same id, so that every replica keeps the same one whichever arrives first.
 */
export function outranks(fact: Fact, other: Fact): boolean {
  if (fact.epoch !== other.epoch) return fact.epoch > other.epoch;
  if (fact.until !== other.until) return fact.until > other.until;
  return canonical(fact) > canonical(other);
}

const canonical = (fact: Fact) => JSON.stringify(Object.entries(fact).sort(([a], [b]) => (a < b ? -1 : 1)));

/** The winning fact for each id. Bounded, because callers can name models of their own. */
export class Facts {
  private readonly evictionListeners: ((fact: Fact) => void)[] = [];
  private readonly evicted = (fact: Fact) => {
    for (const listener of this.evictionListeners) listener(fact);
  };
  private readonly byKind = {
    cooldown: new LRUCache<string, Fact>({ max: MAX_FACTS }),
    breaker: new LRUCache<string, Fact>({ max: MAX_FACTS }),
    degradation: new LRUCache<string, Fact>({ max: MAX_FACTS }),
    pause: new LRUCache<string, Fact>({ max: MAX_FACTS }),
    'last-heard': new LRUCache<string, Fact>({ max: MAX_FACTS }),
    learned: new FairCache<Fact>(MAX_LESSON_BYTES, this.evicted),
    'session-data': new FairCache<Fact>(MAX_SESSION_DATA_BYTES, this.evicted),
  } satisfies Record<Kind, unknown>;

  /** The listener hears of the lessons and session data that are dropped for lack of room. */
  onEvict(listener: (fact: Fact) => void): void {
    this.evictionListeners.push(listener);
  }

  get<K extends Kind>(kind: K, id: string): FactOf<K> | undefined {
    return this.byKind[kind].get(id) as FactOf<K> | undefined;
  }

  none(kind: Kind): boolean {
    return this.byKind[kind].size === 0;
  }

  all<K extends Kind>(kind: K): FactOf<K>[] {
    return [...this.byKind[kind].values()] as FactOf<K>[];
  }

  set(fact: Fact): void {
    if (fact.kind === 'session-data') {
      const size = ENTRY_OVERHEAD_BYTES + 2 * fact.text.length;
      this.byKind[fact.kind].set(fact.id, fact, { holder: fact.client, size });
    } else if (fact.kind === 'learned') {
      const size = ENTRY_OVERHEAD_BYTES + 2 * (fact.id.length + JSON.stringify(fact.value).length);
      this.byKind[fact.kind].set(fact.id, fact, { holder: fact.caller, size });
    } else this.byKind[fact.kind].set(fact.id, fact);
  }
}
