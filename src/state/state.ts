import { LRUCache } from 'lru-cache';
import {
  type Breaker,
  type Client,
  digest,
  type Fact,
  type Health,
  type Key,
  type Lessons,
  lessonId,
  type Notes,
  type Provider,
  type Rest,
  restId,
  type StateEvent,
  type StateView,
  type Target,
} from '../core/index.js';
import { ALONE } from './coordinator.js';
import { Facts, LONGEST_NOTE, outranks } from './facts.js';
import { Gate } from './provider-limiter.js';
import { SlidingCount } from './sliding-count.js';

const MOST_TARGETS = 10_000;
const NOTE_LIFE_MS = 24 * 3_600_000;

/** `origin` says whether this process learned the fact, or was told it. */
export type FactListener = (fact: Fact, previous: Fact | undefined, origin: 'here' | 'elsewhere') => void;

class TargetHealth implements Health {
  streak = 0;
  probing = false;
  readonly served = new SlidingCount(10);
  readonly retried = new SlidingCount(10);

  successes(now: number): number {
    return this.served.total(now);
  }

  retries(now: number): number {
    return this.retried.total(now);
  }
}

/** All that outlives a request. Keyed by names and fingerprints, so it outlives a reload too. */
export class State implements StateView {
  readonly facts = new Facts();
  /** Replaced, before anything is served, where replicas share state. */
  arbiter = ALONE;
  private readonly listeners: FactListener[] = [];
  private readonly healths = new LRUCache<string, TargetHealth>({ max: MOST_TARGETS });
  private readonly deadKeyTrials = new LRUCache<string, number>({ max: 1000 });
  private readonly notes = new WeakMap<Client, Notes>();
  private readonly turns = new Map<string, number>();
  private readonly gates = new Map<string, Gate>();

  constructor(private readonly clock: () => number) {}

  onFact(listener: FactListener): void {
    this.listeners.push(listener);
  }

  apply(event: StateEvent): void {
    switch (event.kind) {
      case 'turn':
        this.turns.set(event.provider, (this.turns.get(event.provider) ?? 0) + 1);
        break;
      case 'served': {
        const health = this.healthOf(event.slot);
        health.streak = 0;
        health.served.add(1, event.at);
        break;
      }
      case 'faltered':
        this.healthOf(event.slot).streak++;
        break;
      case 'retried':
        this.healthOf(event.slot).retried.add(1, event.at);
        break;
      case 'probe-began':
      case 'probe-ended':
        this.healthOf(event.slot).probing = event.kind === 'probe-began';
        break;
      case 'dead-key-tried':
        this.deadKeyTrials.set(event.id, event.at);
        break;
      default:
        this.merge(event, 'here');
    }
  }

  merge(fact: Fact, origin: 'here' | 'elsewhere'): void {
    const previous = this.facts.get(fact.kind, fact.id);
    if (previous && !outranks(fact, previous)) return;
    this.facts.set(fact);
    if (fact.kind === 'breaker') this.healthOf(fact.id).streak = 0;
    for (const listener of this.listeners) listener(fact, previous, origin);
  }

  fact<K extends Fact['kind']>(kind: K, id: string) {
    return this.facts.none(kind) ? undefined : this.facts.get(kind, id);
  }

  rest({ provider, model }: Target, key: Key, now: number): Rest | undefined {
    if (this.facts.none('rest')) return undefined;
    const forAll = this.facts.get('rest', restId(provider, key));
    const forModel = this.facts.get('rest', restId(provider, key, model));
    const longer = (forModel?.until ?? 0) > (forAll?.until ?? 0) ? forModel : forAll;
    return longer && longer.until > now ? longer : undefined;
  }

  lesson<T extends keyof Lessons>(target: Target, topic: T, now: number): Lessons[T] | undefined {
    if (this.facts.none('lesson')) return undefined;
    const lesson = this.facts.get('lesson', lessonId(target, topic));
    return lesson && lesson.until > now ? (lesson.value as Lessons[T]) : undefined;
  }

  health(target: Target): Health {
    return this.healthOf(target.slot);
  }

  mayProbe(breaker: Breaker): boolean {
    return this.arbiter.mayProbe(breaker);
  }

  turn(provider: Provider): number {
    return this.turns.get(provider.name) ?? 0;
  }

  deadKeyTriedAt(rest: Rest): number {
    return this.deadKeyTrials.get(rest.id) ?? 0;
  }

  hasRoom(provider: Provider, tokens: number, now: number): boolean {
    return !provider.limits || this.gate(provider).hasRoom(provider.limits, tokens, now);
  }

  queued(provider: Provider): number {
    return this.gates.get(provider.name)?.queue.size ?? 0;
  }

  gate({ name }: Provider): Gate {
    let gate = this.gates.get(name);
    if (!gate) {
      const meter = (unit: string) => this.arbiter.meter(`provider ${name} ${unit}`);
      const slots = this.arbiter.slots?.(`provider ${name} max_concurrent`);
      gate = new Gate(meter('rpm'), meter('tpm'), this.clock, slots);
      this.gates.set(name, gate);
    }
    return gate;
  }

  notesOf(client: Client): Notes {
    let notes = this.notes.get(client);
    if (!notes) {
      notes = this.newNotes(client);
      this.notes.set(client, notes);
    }
    return notes;
  }

  private newNotes(client: Client): Notes {
    return {
      get: (name) => {
        const note = this.fact('note', digest(client.name, name));
        return note && note.until > this.clock() ? note.text : undefined;
      },
      set: (name, text) => {
        if (text.length > LONGEST_NOTE) return;
        const id = digest(client.name, name);
        const at = this.clock();
        const until = Math.max(at + NOTE_LIFE_MS, (this.fact('note', id)?.until ?? 0) + 1);
        this.apply({ kind: 'note', id, at, until, epoch: 0, text });
      },
    };
  }

  private healthOf(slot: string): TargetHealth {
    let health = this.healths.get(slot);
    if (!health) {
      health = new TargetHealth();
      this.healths.set(slot, health);
    }
    return health;
  }
}
