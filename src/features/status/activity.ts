import { LRUCache } from 'lru-cache';
import {
  type Attempt,
  cooldownId,
  type Key,
  killsKey,
  type Provider,
  type Report,
  type Route,
  type Target,
  wasSaved,
} from '../../core/index.js';
import { SlidingCount } from '../../state/sliding-count.js';

const MAX_KEYS = 2000;
const SLOWEST_KEPT_MS = 15 * 60_000;
const NEVER = Number.NEGATIVE_INFINITY;

/** All the names that a `*` target passes through count as one. */
const nameOf = ({ provider, model, label, id }: Target) => (label === model ? id : provider.name);

export class TargetActivity {
  readonly answers = new SlidingCount(60);
  /**
   * When the target last answered a request that met no fault: either as the first choice, or because
   * earlier targets were at a limit or lacked a capability.
   */
  chosenAt = NEVER;
}

export class RouteActivity {
  answeredAt = NEVER;
  /** The longest that a target has lately taken to begin an answer. */
  slowestMs = 0;
  private slowestAt = NEVER;
  private readonly targets = new Map<string, TargetActivity>();

  of(target: Target): TargetActivity {
    return entry(this.targets, nameOf(target), TargetActivity);
  }

  peek(target: Target): TargetActivity | undefined {
    return this.targets.get(nameOf(target));
  }

  began(afterMs: number, now: number): void {
    if (afterMs < this.slowestMs && now < this.slowestAt + SLOWEST_KEPT_MS) return;
    this.slowestMs = afterMs;
    this.slowestAt = now;
  }
}

export class KeyActivity {
  calls = 0;
  succeededAt: number | undefined;
  /** True if the key was refused, and has not succeeded since. */
  wasRefused = false;
}

/** Who has really been answering, on each route and with each key. */
export class Activity {
  private readonly routes = new Map<string, RouteActivity>();
  private readonly keys = new LRUCache<string, KeyActivity>({ max: MAX_KEYS });

  ofRoute({ name }: Pick<Route, 'name'>): RouteActivity {
    return entry(this.routes, name, RouteActivity);
  }

  ofKey(provider: Provider, key: Key): KeyActivity {
    return entry(this.keys, cooldownId(provider, key), KeyActivity);
  }

  attemptEnded({ target, key, result, endedAt, failure }: Attempt): void {
    if (failure?.injected) return;
    const use = this.ofKey(target.provider, key);
    use.calls++;
    if (result === 'ok') use.succeededAt = endedAt;
    if (result === 'ok' || killsKey(result)) use.wasRefused = result !== 'ok';
  }

  requestEnded(report: Report): void {
    const { call, serving, outcome, endedAt } = report;
    if (!serving || outcome === 'failed' || outcome === 'client_error') return;
    const route = this.ofRoute(call.route);
    route.answeredAt = endedAt;
    route.began((serving.committedAt ?? endedAt) - serving.startedAt, endedAt);
    const target = route.of(serving.target);
    target.answers.add(1, endedAt);
    if (
      outcome === 'success' &&
      !wasSaved(report) &&
      !report.fallbacks.some(({ reason }) => reason === 'disabled')
    )
      target.chosenAt = endedAt;
  }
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
