// What this process has seen each target and key do. The state holds only verdicts, and this holds the rest.
import { LRUCache } from 'lru-cache';
import {
  type Attempt,
  blamesKey,
  type Call,
  cooldownId,
  type EndedRequest,
  type Failure,
  isMisfit,
  isMistake,
  type Key,
  killsKey,
  type Progress,
  type Provider,
  type Route,
  type SkipReason,
  type Target,
} from '../../core/index.js';
import type { Observer } from '../../engine/observer.js';
import { SlidingCount } from '../../state/sliding-count.js';
import { shownMessage } from '../request-history.js';
import { clipped } from '../status/text.js';
import type { Cause } from './shape.js';

export const NEVER = Number.NEGATIVE_INFINITY;
/** How many of the models that callers name on one route are remembered. */
export const MAX_NAMED = 50;
const MAX_KEYS = 2000;
const SLOWEST_KEPT_MS = 15 * 60_000;

export interface LastError extends Cause {
  readonly at: number;
  readonly inARow: number;
}

export class TargetActivity {
  /** When an attempt last succeeded, whoever it was for. */
  answeredAt = NEVER;
  /** When a caller last got an answer from it. */
  servedAt = NEVER;
  readonly answers = new SlidingCount(60);
  /** The latest failure since its last success. */
  lastError: LastError | undefined;
  /** When an operator reset it, if it has not answered since. */
  resetAt = NEVER;
  /** Set while another target answers in its place. */
  passedOver: { since: number; at: number; reason: SkipReason; to: string } | undefined;
  /** The id of the target in whose place it gave its last answer. */
  standsInFor: string | undefined;
  cannotTake: { what: string; at: number; requests: SlidingCount } | undefined;

  /** `neededAt` is when a request last tried it or passed it over. */
  constructor(public neededAt: number) {}

  /** An operator says that it is mended, so it is untested again. */
  reset(now: number): void {
    this.lastError = undefined;
    this.resetAt = now;
  }
}

export class RouteActivity {
  requestedAt = NEVER;
  servedAt = NEVER;
  /** The longest that a target has lately taken to begin an answer. */
  slowestMs = 0;
  private slowestAt = NEVER;
  /** By id: the config's own targets, and the models that callers have named. */
  readonly listed = new Map<string, TargetActivity>();
  readonly named = new LRUCache<string, TargetActivity>({ max: MAX_NAMED });

  find(id: string): TargetActivity | undefined {
    return this.listed.get(id) ?? this.named.peek(id);
  }

  /** Notes that a request needed this target. */
  needed(target: Target, now: number): TargetActivity {
    let seen = this.listed.get(target.id) ?? this.named.get(target.id);
    if (!seen) {
      seen = new TargetActivity(now);
      (isCallersName(target) ? this.named : this.listed).set(target.id, seen);
    }
    seen.neededAt = Math.max(seen.neededAt, now);
    return seen;
  }

  began(afterMs: number, now: number): void {
    if (afterMs < this.slowestMs && now < this.slowestAt + SLOWEST_KEPT_MS) return;
    this.slowestMs = afterMs;
    this.slowestAt = now;
  }
}

export class KeyActivity {
  attempts = 0;
  answeredAt = NEVER;
  lastError: LastError | undefined;
  /** True if the key was refused, and has not succeeded since. */
  wasRefused = false;
  /** When an operator cleared its cooldown, if it has not answered since. */
  resetAt = NEVER;

  /** An operator says that it is mended, so it is untested again. */
  reset(now: number): void {
    this.wasRefused = false;
    this.resetAt = now;
  }
}

export class Activity implements Observer {
  readonly routes = new Map<string, RouteActivity>();
  private readonly keys = new LRUCache<string, KeyActivity>({ max: MAX_KEYS });

  ofRoute({ name }: Pick<Route, 'name'>): RouteActivity {
    return entry(this.routes, name, RouteActivity);
  }

  ofKey(provider: Provider, key: Key): KeyActivity {
    // Callers' own credentials count as the provider's one key, so that none is named or kept.
    const own = provider.usesCallersKey ? (provider.keys[0] as Key) : key;
    return entry(this.keys, cooldownId(provider, own), KeyActivity);
  }

  /** When each target last answered on any route, by its id. */
  answerTimes(): Map<string, number> {
    const times = new Map<string, number>();
    for (const { listed, named } of this.routes.values()) {
      for (const [id, { answeredAt, servedAt }] of [...listed, ...named])
        times.set(id, Math.max(answeredAt, servedAt, times.get(id) ?? NEVER));
    }
    return times;
  }

  attemptEnded(call: Call, attempt: Attempt): void {
    const { target, result, failure, startedAt, endedAt = startedAt } = attempt;
    if (!failure?.injected) this.keyUsed(attempt, endedAt);
    if (!isForModel(call)) return;
    const route = this.ofRoute(call.route);
    if (result === 'ok') {
      const seen = route.needed(target, endedAt);
      seen.answeredAt = endedAt;
      seen.resetAt = NEVER;
      seen.lastError = undefined;
      // An answer that began before the target was passed over does not show that it is back.
      if (seen.passedOver && startedAt >= seen.passedOver.since) seen.passedOver = undefined;
    } else if (failure && !failure.staleSocket && tellsOfTarget(route, target, failure.reason)) {
      const seen = route.needed(target, endedAt);
      if (!blamesKey(failure.reason)) seen.lastError = errorOf(attempt, failure, endedAt, seen.lastError);
    }
  }

  requestEnded(report: EndedRequest): void {
    const { call, serving, outcome, refusal, attempts, fallbacks, endedAt } = report;
    if (!isForModel(call)) return;
    const route = this.ofRoute(call.route);
    route.requestedAt = endedAt;
    if (serving && !refusal) {
      route.began((serving.committedAt ?? endedAt) - serving.startedAt, endedAt);
      this.served(report, serving, endedAt).answers.add(1, endedAt);
      return;
    }
    const { targets } = call.route;
    for (const { from, reason } of fallbacks)
      if (tellsOfTarget(route, from, reason)) route.needed(from, endedAt);
    if (outcome === 'failed' && attempts.length === 0) route.needed(targets[0] as Target, endedAt);
    for (const { target: id, lacks } of refusal?.unable ?? []) {
      const target = targets.find((each) => each.id === id);
      if (!target) continue;
      const seen = route.needed(target, endedAt);
      const requests = seen.cannotTake?.requests ?? new SlidingCount(60);
      requests.add(1, endedAt);
      seen.cannotTake = { what: clipped(lacks), at: endedAt, requests };
    }
  }

  /** Notes that a caller has had some of an answer. A stream that is still running may be noted many times. */
  served({ call, fallbacks }: Progress, serving: Attempt, at: number): TargetActivity {
    const route = this.ofRoute(call.route);
    const seen = route.needed(serving.target, at);
    route.servedAt = Math.max(route.servedAt, at);
    route.requestedAt = Math.max(route.requestedAt, at);
    seen.servedAt = Math.max(seen.servedAt, at);
    seen.standsInFor = undefined;

    const [first] = fallbacks;
    if (!first || first.from.priority >= serving.target.priority) return seen;
    const { from, reason } = first;
    if (!tellsOfTarget(route, from, reason)) return seen;
    const passed = route.needed(from, at);
    seen.standsInFor = from.id;
    // The target may have come back while this answer was on its way.
    if (passed.passedOver || passed.answeredAt <= serving.startedAt) {
      const since = passed.passedOver?.since ?? serving.startedAt;
      passed.passedOver = { since, at, reason, to: serving.target.id };
    }
    return seen;
  }

  private keyUsed(attempt: Attempt, at: number): void {
    const { target, key, result, failure } = attempt;
    const use = this.ofKey(target.provider, key);
    use.attempts++;
    if (result === 'ok') {
      use.answeredAt = at;
      use.resetAt = NEVER;
    }
    if (result === 'ok' || killsKey(result)) use.wasRefused = result !== 'ok';
    if (failure && blamesKey(result)) use.lastError = errorOf(attempt, failure, at, use.lastError);
  }
}

/** Adds to a shared fact's reason the provider's message, if this process saw a failure with that reason. */
export function causeOf(reason: string, seen: Cause | undefined): Cause {
  const { message = null, injected = false } = seen?.reason === reason ? seen : {};
  return { reason, message, injected };
}

const isCallersName = ({ label, model }: Target) => label !== model;

/** A count of tokens, or a request about a file, says nothing about a model's health. */
export const isForModel = ({ endpoint: { kind } }: Call): boolean =>
  kind === 'conversation' || kind === 'relay';

/** False where the request itself was the trouble, as when it names a model that has never been seen to exist. */
function tellsOfTarget(route: RouteActivity, target: Target, reason: SkipReason): boolean {
  if (reason === 'model_not_found' && isCallersName(target))
    return (route.find(target.id)?.answeredAt ?? NEVER) > NEVER;
  return reason !== 'unsupported' && !isMistake(reason) && !isMisfit(reason);
}

function errorOf(attempt: Attempt, failure: Failure, at: number, earlier: LastError | undefined): LastError {
  const { reason, injected = false } = failure;
  const isAlike = earlier?.reason === reason && earlier.injected === injected;
  const message = shownMessage(attempt) ?? (isAlike ? earlier.message : null);
  return { reason, message, injected, at, inARow: (earlier?.inARow ?? 0) + 1 };
}

function entry<T>(
  store: { get(id: string): NoInfer<T> | undefined; set(id: string, value: NoInfer<T>): unknown },
  id: string,
  Kind: new () => T,
): T {
  let value = store.get(id);
  if (!value) {
    value = new Kind();
    store.set(id, value);
  }
  return value;
}
