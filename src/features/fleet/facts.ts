import type { Fact } from '../../core/index.js';
import { outranks } from '../../state/facts.js';
import type { State } from '../../state/state.js';
import { type Entry, factBody, STORED_KINDS } from './format.js';
import type { Link, Part } from './membership.js';

const HOUR_MS = 3_600_000;
const MAX_LIFE_MS = 48 * HOUR_MS;
// A lapsed rest or breaker still carries the epoch that the next one must beat.
const AFTERLIFE_MS = { cooldown: 24 * HOUR_MS, breaker: 24 * HOUR_MS, learned: 0, 'session-data': 0 };
const MAX_UNSENT = 10_000;

const KINDS = { facts: ['cooldown', 'breaker', 'learned'], notes: ['session-data'] } as const;

type Name = Pick<Fact, 'kind' | 'id'>;

const fieldOf = ({ kind, id }: Name) => `${STORED_KINDS[kind]} ${id}`;
const stored = (fact: Fact) => ({ ...fact, kind: STORED_KINDS[fact.kind] });
const shifted = (fact: Fact, ms: number): Fact => ({ ...fact, at: fact.at + ms, until: fact.until + ms });

/** Publishes the facts that this replica learns, and merges the others'. */
export class SharedFacts implements Part {
  private readonly unsent = new Map<string, Name>();
  /** Sent again after a loss, behind whatever is new. */
  private backlog: Name[] = [];
  /** Each fact on Redis's clock. It is shifted once, so it cannot creep as the offset is corrected. */
  private readonly published = new WeakMap<Fact, Fact>();

  constructor(
    readonly shelf: keyof typeof KINDS,
    private readonly state: State,
    private readonly link: Link,
  ) {
    const kinds: readonly string[] = KINDS[shelf];
    state.onFact((fact, _previous, origin) => {
      if (origin === 'here' && kinds.includes(fact.kind)) this.post(fact);
    });
  }

  *outgoing(): Iterable<Entry> {
    for (let name = this.next(); name; name = this.next()) {
      const fact = this.state.fact(name.kind, name.id);
      if (!fact) continue;
      const body = this.publishedFormOf(fact);
      const endsAt = body.until + AFTERLIFE_MS[body.kind];
      yield { field: fieldOf(body), rank: [body.epoch, body.until], endsAt, body: stored(body) };
    }
  }

  hear(body: unknown): void {
    const theirs: Fact = factBody.parse(body);
    let fact = shifted(theirs, -this.link.offset);
    if (fact.until > this.link.clock() + MAX_LIFE_MS) throw new RangeError('No fact lasts that long.');
    const known = this.state.fact(fact.kind, fact.id);
    if (known) {
      const ours = this.publishedFormOf(known);
      const isNews = outranks(theirs, ours);
      // Redis cannot break a tie, so it may hold the loser.
      const isTie = theirs.epoch === ours.epoch && theirs.until === ours.until;
      if (isNews ? isTie : outranks(ours, theirs)) this.post(known);
      if (!isNews) return;
      // The order on Redis's clock decides, even if the offset has moved since `known` was shifted.
      if (!outranks(fact, known)) fact = { ...fact, until: known.until + 1 };
    }
    this.published.set(fact, theirs);
    this.state.merge(fact, 'elsewhere');
  }

  repost(): void {
    this.unsent.clear();
    const facts = KINDS[this.shelf].flatMap((kind): Fact[] => this.state.facts.all(kind));
    this.backlog = facts.map(({ kind, id }) => ({ kind, id })).reverse();
  }

  private post({ kind, id }: Name): void {
    if (this.unsent.size >= MAX_UNSENT) this.repost();
    this.unsent.set(fieldOf({ kind, id }), { kind, id });
    this.link.hurry();
  }

  private next(): Name | undefined {
    const name = this.unsent.values().next().value;
    if (name) this.unsent.delete(fieldOf(name));
    return name ?? this.backlog.pop();
  }

  private publishedFormOf(fact: Fact): Fact {
    let form = this.published.get(fact);
    if (!form) {
      // Parsed as a reader will parse it, so that both compare the same fields in the same order.
      const moved = shifted(fact, this.link.offset);
      form = factBody.safeParse(stored(moved)).data ?? moved;
      this.published.set(fact, form);
    }
    return form;
  }
}
