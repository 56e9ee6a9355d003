import type { Fact } from '../../core/index.js';
import { outranks } from '../../state/facts.js';
import type { State } from '../../state/state.js';
import {
  collectionOf,
  endOf,
  FACT_KINDS,
  type FactCollection,
  type FactName,
  fieldOf,
  parseFact,
} from './fact-format.js';
import type { Collection, Entry } from './format.js';
import type { Membership } from './membership.js';

const MAX_LIFE_MS = 48 * 3_600_000;
const MAX_UNSENT = 10_000;

const shifted = (fact: Fact, ms: number): Fact => ({ ...fact, at: fact.at + ms, until: fact.until + ms });

/** Publishes the facts that this replica learns, and merges the others'. */
export class SharedFacts implements Collection {
  private readonly unsent = new Map<string, FactName>();
  /** Entries that take out of Redis what this replica has evicted. */
  private readonly removals: Entry[] = [];
  /** The facts to send again after Redis has lost data. They wait behind whatever is new. */
  private backlog: FactName[] = [];
  /** Each fact on Redis's clock. It is shifted once, so it cannot creep as the offset is corrected. */
  private readonly published = new WeakMap<Fact, Fact>();

  constructor(
    readonly name: FactCollection,
    private readonly state: State,
    private readonly membership: Membership,
  ) {
    state.onFact((fact, _previous, origin) => {
      if (origin === 'here' && collectionOf(fact) === name) this.send(fact);
    });
    state.facts.onEvict((fact) => {
      if (collectionOf(fact) === name) this.remove(fact);
    });
  }

  *outgoing(): Iterable<Entry> {
    for (let removal = this.removals.pop(); removal; removal = this.removals.pop()) yield removal;
    for (let name = this.next(); name; name = this.next()) {
      const known = this.state.fact(name.kind, name.id);
      if (!known) continue;
      const fact = this.publishedFormOf(known);
      const rank = [fact.epoch, fact.until] as const;
      yield { field: fieldOf(fact), rank, endsAt: endOf(fact), body: fact };
    }
  }

  receive(body: unknown): void {
    const theirs = parseFact(body);
    if (!theirs || collectionOf(theirs) !== this.name) return;
    let fact = shifted(theirs, -this.membership.offset);
    if (fact.until > this.membership.clock() + MAX_LIFE_MS) throw new RangeError('No fact lasts that long.');
    const known = this.state.fact(fact.kind, fact.id);
    if (known) {
      const ours = this.publishedFormOf(known);
      const isNews = outranks(theirs, ours);
      // Redis cannot break a tie, so it may hold the loser.
      const isTie = theirs.epoch === ours.epoch && theirs.until === ours.until;
      if (isNews ? isTie : outranks(ours, theirs)) this.send(known);
      if (!isNews) return;
      // The order on Redis's clock decides, even if the offset has moved since `known` was shifted.
      if (!outranks(fact, known)) fact = { ...fact, until: known.until + 1 };
    }
    this.published.set(fact, theirs);
    this.state.merge(fact, 'elsewhere');
  }

  resend(): void {
    this.unsent.clear();
    this.backlog = FACT_KINDS.flatMap((kind): Fact[] => this.state.facts.all(kind))
      .filter((fact) => collectionOf(fact) === this.name)
      .map(({ kind, id }) => ({ kind, id }))
      .reverse();
  }

  private send({ kind, id }: FactName): void {
    if (this.unsent.size >= MAX_UNSENT) this.resend();
    this.unsent.set(fieldOf({ kind, id }), { kind, id });
    this.membership.syncSoon();
  }

  /** Left to itself, a full collection would drop its oldest entries, whichever client they belong to. */
  private remove(fact: Fact): void {
    if (this.removals.length >= MAX_UNSENT) return;
    const { epoch, until } = this.publishedFormOf(fact);
    this.removals.push({ field: fieldOf(fact), rank: [epoch, until + 1], endsAt: 0, body: {} });
  }

  private next(): FactName | undefined {
    const name = this.unsent.values().next().value;
    if (name) this.unsent.delete(fieldOf(name));
    return name ?? this.backlog.pop();
  }

  private publishedFormOf(fact: Fact): Fact {
    let form = this.published.get(fact);
    if (!form) {
      form = asRead(shifted(fact, this.membership.offset));
      this.published.set(fact, form);
    }
    return form;
  }
}

/** As a reader will parse it, so that both compare the same fields in the same order. */
function asRead(fact: Fact): Fact {
  try {
    return parseFact(fact) ?? fact;
  } catch {
    return fact;
  }
}
