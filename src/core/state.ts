import type { CallersCooldown } from './callers-key.js';
import type { TurnServed } from './conversation.js';
import type { EvidenceEvent, Reach, Testimony } from './evidence.js';
import type { Lessons, Topic } from './lessons.js';
import type { Reason } from './outcomes.js';
import type { PerformanceEvent, PerformanceView, Symptom } from './performance.js';
import type { Key, Provider } from './provider.js';
import type { Target } from './route.js';

/**
 * Something known for a while, and worth sharing between replicas. Of two facts with one kind and id,
 * the later `epoch` wins, then the later `until`, so they can be merged in any order.
 */
interface Dated {
  readonly id: string;
  readonly at: number;
  readonly until: number;
  /** Raised to overrule a fact that would have lasted longer. */
  readonly epoch: number;
}

/** A key is left alone until `until`. */
export interface KeyCooldown extends Dated, Reach {
  readonly kind: 'cooldown';
  readonly reason: Reason;
  /** Rate limits in a row that named no wait. */
  readonly strikes: number;
  readonly ofCaller?: CallersCooldown;
}

/** An open breaker may be probed from `until`. Its id is the target's `breakerKey`. */
export interface Breaker extends Dated, Reach {
  readonly kind: 'breaker';
  readonly open: boolean;
  readonly reason: Reason;
  readonly cooldownMs: number;
}

/** What was learned about a target. Its id is the topic, the target's `id` and the scope, with spaces between. */
export interface Lesson extends Dated {
  readonly kind: 'learned';
  /** The `callerId` of the caller whose share of the room it takes. */
  readonly caller: string;
  readonly value: Lessons[Topic];
}

/** Something that a conversation's next turn needs. */
export interface SessionData extends Dated {
  readonly kind: 'session-data';
  /** The name of the client whose share of the room it takes. */
  readonly client: string;
  readonly text: string;
}

/** A target is doing far worse than its usual, until `until` at the latest. Its id is the target's `breakerKey`. */
export interface Degradation extends Dated, Reach {
  readonly kind: 'degradation';
  /** False once it has recovered. */
  readonly isDegraded: boolean;
  /** Measured in milliseconds, in tokens a second, and as a share from 0 to 1. */
  readonly symptom: Symptom;
  readonly usual: number;
  readonly current: number;
}

export const isDegraded = (fact: Degradation | undefined, now: number): fact is Degradation =>
  fact?.isDegraded === true && fact.until > now;

/** An operator has taken a provider or a target out, until `until` at the latest. Its id is the name or the target's `id`. */
export interface Pause extends Dated {
  readonly kind: 'pause';
  readonly isPaused: boolean;
}

/**
 * The latest news of a target or a key under `probe_idle`: that it served, or how its probe ended. Its id is the
 * target's `id`, or the key's `cooldownId` for all models.
 */
export interface LastHeard extends Dated {
  readonly kind: 'last-heard';
  readonly result: 'ok' | Reason;
}

export type Fact = KeyCooldown | Breaker | Degradation | Pause | LastHeard | Lesson | SessionData;

/** Bookkeeping that stays in one process. */
export type LocalEvent =
  | { kind: 'turn'; provider: string }
  | { kind: 'account-tried'; provider: string; account: string }
  | { kind: 'needs-path-version'; provider: Provider }
  | { kind: 'served' | 'retried' | 'probe-began'; breakerKey: string; at: number }
  | { kind: 'probe-ended'; breakerKey: string; startedAt: number }
  | { kind: 'dead-key-tried'; id: string; at: number };

export type StateEvent = Fact | LocalEvent | EvidenceEvent | PerformanceEvent | TurnServed;

/** A cooldown with no model holds for all of them. */
export function cooldownId(provider: Provider, key: Key, model?: string): string {
  return `${provider.name} ${key.fingerprint}${model === undefined ? '' : ` ${model}`}`;
}

/** Stands in a cooldown's id for the target's line of models, such as every version of the largest. */
export const variantOf = ({ model, profile: { family, variant } }: Target): string =>
  variant === undefined ? model : `${family} ${variant} models`;

/** What one client's conversations need on later turns. It lasts a day, unless its client holds the most when room runs out. */
export interface SessionStore {
  get(name: string): string | undefined;
  /** The event that would store this text. */
  entry(name: string, text: string): SessionData;
}

/** How a target has fared in this process. */
export interface Health {
  /** Whether its latest probe is still running, and when that began. */
  readonly probing: boolean;
  readonly probedAt: number;
  /** When it was last retried. */
  readonly retriedAt: number;
  /** In the last 10 s. */
  successes(now: number): number;
  retries(now: number): number;
}

const SPARE_RETRIES = 100;

/** A target may be retried as often as it succeeded in the last 10 s, plus 10 times a second. */
export function hasRetryBudget(health: Health, now: number): boolean {
  return health.retries(now) < health.successes(now) + SPARE_RETRIES;
}

export interface StateView {
  readonly performances: PerformanceView;
  readonly testimonies: { of(subject: string): Testimony | undefined };
  readonly callersCooldowns: { last(target: Target, key: Key): KeyCooldown | undefined };
  /** The latest fact with this id, even if it has lapsed. */
  fact<K extends Fact['kind']>(kind: K, id: string): Extract<Fact, { kind: K }> | undefined;
  /** The longest cooldown that holds this key back from this target now. */
  cooldown(target: Target, key: Key, now: number): KeyCooldown | undefined;
  /** Whether any request has taught this about the target. `lessonOf` tells what applies to one request. */
  hasLessons(topic: Topic, target: Target, now: number): boolean;
  /** The provider has been found to answer only with the version added to its base URL. */
  needsPathVersion(provider: Provider): boolean;
  health(target: Target): Health;
  /** Whether this process may send the probe that is due. */
  mayProbe(fact: Breaker | Degradation): boolean;
  /** How many attempts a provider has had: the place in its round of keys. */
  turn(provider: Provider): number;
  deadKeyTriedAt(cooldown: KeyCooldown): number;
  /** Whether a provider's configured limits have room for a call of this many tokens now. */
  hasRoom(provider: Provider, tokens: number, now: number): boolean;
  /** How many requests wait for that room. */
  queued(provider: Provider): number;
}
