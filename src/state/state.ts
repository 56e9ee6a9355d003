import { LRUCache } from 'lru-cache';
import {
  type Breaker,
  type Client,
  cooldownId,
  type Degradation,
  digest,
  type Fact,
  type Health,
  type Key,
  type KeyCooldown,
  type Lesson,
  type LocalEvent,
  type Provider,
  type SessionStore,
  type StateEvent,
  type StateView,
  type Target,
  type Topic,
  tenantOf,
} from '../core/index.js';
import { CallersCooldowns } from './callers-cooldowns.js';
import { Conversations } from './conversations.js';
import { ALONE } from './coordinator.js';
import { Facts, MAX_SESSION_DATA_LENGTH, outranks } from './facts.js';
import { FailedRequests } from './failed-requests.js';
import { Performances } from './performances.js';
import { ProviderLimiter } from './provider-limiter.js';
import { SlidingCount } from './sliding-count.js';
import { Testimonies } from './testimonies.js';

const MAX_TARGETS = 10_000;
const MAX_LESSONS = 30_000;
const SESSION_DATA_TTL_MS = 24 * 3_600_000;

/** `origin` says whether this process learned the fact, or was told it. */
export type FactListener = (fact: Fact, previous: Fact | undefined, origin: 'here' | 'elsewhere') => void;

const baseUrlOf = ({ origin, basePath }: Provider) => origin + basePath;

class TargetHealth implements Health {
  probing = false;
  probedAt = 0;
  retriedAt = 0;
  readonly served = new SlidingCount(10);
  readonly retried = new SlidingCount(10);

  apply(event: Extract<LocalEvent, { breakerKey: string }>): void {
    if (event.kind === 'probe-ended') {
      // A probe that hung may have been followed by another.
      if (event.startedAt === this.probedAt) this.probing = false;
    } else if (event.kind === 'probe-began') {
      this.probing = true;
      this.probedAt = event.at;
    } else if (event.kind === 'retried') {
      this.retried.add(1, event.at);
      this.retriedAt = event.at;
    } else this.served.add(1, event.at);
  }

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
  readonly performances = new Performances();
  readonly testimonies = new Testimonies();
  readonly failedRequests = new FailedRequests();
  readonly callersCooldowns = new CallersCooldowns();
  readonly conversations = new Conversations();
  private readonly listeners: FactListener[] = [];
  private readonly healths = new LRUCache<string, TargetHealth>({ max: MAX_TARGETS });
  /** When the last lesson lapses, for each topic and target. */
  private readonly taughtUntil = new LRUCache<string, number>({ max: MAX_LESSONS });
  private readonly deadKeyTrials = new LRUCache<string, number>({ max: 1000 });
  private readonly sessionData = new WeakMap<Client, SessionStore>();
  /** By base URL, so that a reload which changes one forgets what was learned. */
  private readonly unversioned = new Set<string>();
  private readonly turns = new Map<string, number>();
  private readonly limiters = new Map<string, ProviderLimiter>();

  constructor(
    private readonly clock: () => number,
    readonly coordinator = ALONE,
  ) {}

  onFact(listener: FactListener): void {
    this.listeners.push(listener);
  }

  apply(event: StateEvent): void {
    switch (event.kind) {
      case 'turn':
        this.turns.set(event.provider, (this.turns.get(event.provider) ?? 0) + 1);
        break;
      case 'account-tried':
        this.callersCooldowns.tried(event.provider, event.account);
        break;
      case 'needs-path-version':
        this.unversioned.add(baseUrlOf(event.provider));
        break;
      case 'served':
      case 'retried':
      case 'probe-began':
      case 'probe-ended':
        this.healthOf(event.breakerKey).apply(event);
        break;
      case 'answered':
      case 'failed':
      case 'trial-began':
        this.testimonies.apply(event);
        break;
      case 'turn-served':
        this.conversations.add(event);
        break;
      case 'dead-key-tried':
        this.deadKeyTrials.set(event.id, event.at);
        break;
      case 'observed':
      case 'attempt-began':
      case 'attempt-ended':
        this.performances.apply(event);
        break;
      default:
        this.merge(event, 'here');
    }
  }

  merge(fact: Fact, origin: 'here' | 'elsewhere'): void {
    if (fact.kind === 'cooldown' && fact.ofCaller) return this.callersCooldowns.add(fact, fact.ofCaller);
    const previous = this.facts.get(fact.kind, fact.id);
    if (previous && !outranks(fact, previous)) return;
    if (fact.kind === 'session-data' && fact.text.length > MAX_SESSION_DATA_LENGTH) return;
    this.facts.set(fact);
    if (fact.kind === 'breaker' || fact.kind === 'cooldown') this.testimonies.of(fact.id)?.judged();
    if (fact.kind === 'learned') this.noteLesson(fact);
    if (fact.kind === 'degradation') this.performances.judged(fact);
    for (const listener of this.listeners) listener(fact, previous, origin);
  }

  fact<K extends Fact['kind']>(kind: K, id: string) {
    return this.facts.none(kind) ? undefined : this.facts.get(kind, id);
  }

  cooldown(target: Target, key: Key, now: number): KeyCooldown | undefined {
    const { provider, model } = target;
    if (provider.usesCallersKey) {
      const last = this.callersCooldowns.last(target, key);
      return last && last.until > now ? last : undefined;
    }
    if (this.facts.none('cooldown')) return undefined;
    const forAll = this.facts.get('cooldown', cooldownId(provider, key));
    const forModel = this.facts.get('cooldown', cooldownId(provider, key, model));
    const longer = (forModel?.until ?? 0) > (forAll?.until ?? 0) ? forModel : forAll;
    return longer && longer.until > now ? longer : undefined;
  }

  hasLessons(topic: Topic, target: Target, now: number): boolean {
    return !this.facts.none('learned') && now < (this.taughtUntil.get(`${topic} ${target.id}`) ?? 0);
  }

  needsPathVersion(provider: Provider): boolean {
    return this.unversioned.has(baseUrlOf(provider));
  }

  health(target: Target): Health {
    return this.healthOf(target.breakerKey);
  }

  mayProbe({ kind, id, epoch }: Breaker | Degradation): boolean {
    // Breakers and degradations number their epochs separately. One kind's are negated, so that the two
    // never share a probe's lease.
    return this.coordinator.mayProbe({ id, epoch: kind === 'breaker' ? epoch : -epoch });
  }

  turn(provider: Provider): number {
    return this.turns.get(provider.name) ?? 0;
  }

  deadKeyTriedAt(cooldown: KeyCooldown): number {
    return this.deadKeyTrials.get(cooldown.id) ?? 0;
  }

  hasRoom(provider: Provider, tokens: number, now: number): boolean {
    return !provider.limits || this.limiter(provider).hasRoom(provider.limits, tokens, now);
  }

  queued(provider: Provider): number {
    return this.limiters.get(provider.name)?.queue.size ?? 0;
  }

  limiter({ name }: Provider): ProviderLimiter {
    let limiter = this.limiters.get(name);
    if (!limiter) {
      limiter = new ProviderLimiter(this.clock, this.coordinator.limit?.(`provider ${name}`));
      this.limiters.set(name, limiter);
    }
    return limiter;
  }

  sessionDataOf(client: Client): SessionStore {
    let sessionData = this.sessionData.get(client);
    if (!sessionData) {
      sessionData = this.newSessionStore(client);
      this.sessionData.set(client, sessionData);
    }
    return sessionData;
  }

  private newSessionStore(client: Client): SessionStore {
    const tenant = tenantOf(client);
    return {
      get: (name) => {
        if (this.facts.none('session-data')) return undefined;
        const data = this.facts.get('session-data', digest(tenant, name));
        return data && data.until > this.clock() ? data.text : undefined;
      },
      entry: (name, text) => {
        const id = digest(tenant, name);
        const at = this.clock();
        const until = Math.max(at + SESSION_DATA_TTL_MS, (this.fact('session-data', id)?.until ?? 0) + 1);
        return { kind: 'session-data', id, at, until, epoch: 0, client: client.name, text };
      },
    };
  }

  private noteLesson({ id, until }: Lesson): void {
    const withoutScope = id.slice(0, id.lastIndexOf(' '));
    this.taughtUntil.set(withoutScope, Math.max(until, this.taughtUntil.get(withoutScope) ?? 0));
  }

  private healthOf(breakerKey: string): TargetHealth {
    let health = this.healths.get(breakerKey);
    if (!health) {
      health = new TargetHealth();
      this.healths.set(breakerKey, health);
    }
    return health;
  }
}
