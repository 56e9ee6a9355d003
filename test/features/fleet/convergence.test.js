import fc from 'fast-check';
import { expect, it } from 'vitest';
import { FACT_COLLECTIONS } from '../../../src/features/fleet/fact-format.js';
import { SharedFacts } from '../../../src/features/fleet/facts.js';
import { decode, encode } from '../../../src/features/fleet/format.js';
import { Membership } from '../../../src/features/fleet/membership.js';
import { Totals } from '../../../src/features/fleet/totals.js';
import { State } from '../../../src/state/state.js';

const NOW = 1_800_000_000_000;
const RUNS = { seed: 8, numRuns: 100 };
const KINDS = ['cooldown', 'breaker', 'learned', 'session-data'];

/** A replica with no Redis: the test carries its entries. Its clock is `skew` ahead of Redis's. */
function replicaAt(skew) {
  const clock = () => NOW + skew;
  const membership = new Membership(clock, () => {});
  membership.offset = -skew;
  const state = new State(clock);
  const totals = new Totals(membership);
  const facts = FACT_COLLECTIONS.map((name) => new SharedFacts(name, state, membership));
  const total = totals.get('budget', clock() + 1000);
  return { skew, clock, membership, state, total, collections: [...facts, totals] };
}

const sentBy = ({ collections }) =>
  collections.flatMap((collection) =>
    [...collection.outgoing()].map((entry) => [collection.name, encode(entry)]),
  );
const deliver = ({ collections }, [name, value]) =>
  collections.find((each) => each.name === name).receive(decode(value));
const factsOf = ({ state }) =>
  KINDS.flatMap((kind) => state.facts.all(kind).sort((a, b) => a.id.localeCompare(b.id)));

// Few ids, epochs and times, so that clashes and exact ties are common.
const dated = { id: fc.constantFrom('a', 'b'), at: fc.nat(2), until: fc.nat(3), epoch: fc.nat(2) };
const reason = fc.constantFrom('rate_limit', 'timeout');
const factOf = (kind, fields) => fc.record({ kind: fc.constant(kind), ...dated, ...fields });
const lessonOf = (fields) => factOf('learned', { caller: fc.constant('web'), ...fields });
const fact = fc.oneof(
  factOf('cooldown', { reason, strikes: fc.nat(2) }),
  factOf('breaker', { reason, open: fc.boolean(), cooldownMs: fc.nat(2) }),
  lessonOf({ value: fc.integer({ min: 1, max: 3 }) }),
  lessonOf({
    id: fc.constant('tokenLimit a'),
    value: fc.constantFrom(
      { renamed: { a: 'b' }, outputCap: 1 },
      { outputCap: 2 },
      { outputCap: 1, renamed: {} },
    ),
  }),
  lessonOf({ id: fc.constant('window a'), value: fc.integer({ min: 1, max: 3 }) }),
  lessonOf({ id: fc.constant('workarounds a'), value: fc.subarray(['x', 'y']) }),
  factOf('session-data', { client: fc.constant('web'), text: fc.string({ unit: 'binary', maxLength: 2 }) }),
);
const who = fc.nat(2);
const skews = fc.array(fc.integer({ min: -1e7, max: 1e7 }), { minLength: 3, maxLength: 3 });
const steps = [
  fc.record({ who, learns: fact }),
  fc.record({ who, spends: fc.integer({ min: 1, max: 100 }) }),
  fc.record({ who, hears: fc.nat() }),
  fc.record({ who, resends: fc.constant(true) }),
];
const story = (...kinds) => fc.array(fc.oneof(...kinds), { maxLength: 80, size: 'max' });

/** Plays the steps, then gives each replica every entry, in an order of its own and some of them twice. */
function play(skews, story, random) {
  const replicas = skews.map(replicaAt);
  const spent = [0, 0, 0];
  const entries = [];
  for (const { who, learns, spends, hears, resends, drifts } of story) {
    const replica = replicas[who];
    const now = replica.clock();
    if (learns) replica.state.apply({ ...learns, at: now + learns.at, until: now + learns.until });
    if (spends) {
      spent[who] += spends;
      replica.total.raise(`replica ${who}`, spent[who]);
    }
    if (hears !== undefined && entries.length > 0) deliver(replica, entries[hears % entries.length]);
    if (resends) for (const collection of replica.collections) collection.resend();
    if (drifts) replica.membership.offset += drifts;
    entries.push(...sentBy(replica));
  }
  replicas.push(replicaAt(0));
  for (const replica of replicas) {
    const pile = [...entries, ...entries.filter(() => random.next().value % 2)];
    while (pile.length > 0) deliver(replica, pile.splice(random.next().value % pile.length, 1)[0]);
  }
  return { replicas, entries, spent: spent[0] + spent[1] + spent[2] };
}

const randomness = fc.noBias(fc.infiniteStream(fc.nat()));

it('converges whatever the order and repetition of events, on any clocks, late starters too', () => {
  const property = fc.property(skews, story(...steps), randomness, (skews, story, random) => {
    const { replicas, spent } = play(skews, story, random);
    const views = replicas.map((replica) =>
      factsOf(replica).map((each) => ({
        ...each,
        at: each.at - replica.skew,
        until: each.until - replica.skew,
      })),
    );
    const learned = new Set(story.flatMap(({ learns }) => (learns ? `${learns.kind} ${learns.id}` : [])));
    expect(views[0]).toHaveLength(learned.size);
    for (const view of views) expect(view).toEqual(views[0]);
    for (const { total } of replicas) expect(total.settled()).toBe(spent);
  });
  fc.assert(property, RUNS);
});

it('neither creeps nor flaps when the clocks drift and facts go round again', () => {
  const drift = fc.record({ who, drifts: fc.integer({ min: -5, max: 5 }) });
  const property = fc.property(skews, story(...steps, drift), randomness, (skews, story, random) => {
    const { replicas, entries } = play(skews, story, random);
    const settled = replicas.map(factsOf);
    const published = replicas.map((replica) => {
      replica.membership.offset += 3;
      for (const collection of replica.collections) collection.resend();
      return sentBy(replica).filter(([name]) => name !== 'totals');
    });
    for (const replica of replicas)
      for (const entry of [...published.flat(), ...entries]) deliver(replica, entry);
    expect(replicas.map(factsOf)).toEqual(settled);
    for (const each of published) expect(each.toSorted()).toEqual(published[0].toSorted());
  });
  fc.assert(property, RUNS);
});
