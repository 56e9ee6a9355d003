import { PATHS } from '../../../providers/index.js';
import {
  type Config,
  type Outcome,
  REASONS,
  RESCUES,
  type Route,
  SKIP_REASONS,
  type SkipReason,
  type Target,
} from '../../core/index.js';
import { servedRoutes } from '../health/index.js';
import type { Instruments } from './instruments.js';
import type { CounterSeries } from './register.js';

const OUTCOMES = ['success', 'client_error', 'failed', 'cancelled'] as const;
const RESULTS = ['ok', 'cancelled', ...REASONS] as const;
const FALLBACK_REASONS: readonly SkipReason[] = [...REASONS, ...SKIP_REASONS];
export const TOKEN_KINDS = ['prompt', 'completion', 'cached', 'cacheWrite', 'reasoning'] as const;
export const SHEDDING_CODES = ['proxy_overloaded', 'queue_full'];

const nameOf = ({ provider, label }: Target) => `${provider.name}/${label}`;

function seriesBy<Name extends string>(names: readonly Name[], find: (name: Name) => CounterSeries) {
  return Object.fromEntries(names.map((name) => [name, find(name)])) as Record<Name, CounterSeries>;
}

function routeSeries(all: Instruments, route: string) {
  return {
    outcomes: seriesBy(OUTCOMES, (outcome) => all.requests(route, outcome)),
    saved: all.saved(route),
    abandoned: all.abandoned(route),
    rescues: seriesBy(RESCUES, (rescue) => all.rescues(route, rescue)),
    primaryLosses: all.primaryLosses(route),
    duration: all.duration(route),
    firstToken: all.firstToken(route),
  };
}

function targetSeries(all: Instruments, labels: string[]) {
  return {
    labels,
    results: seriesBy(RESULTS, (result) => all.attempts(...labels, result)),
    tokens: {
      prompt: all.tokens(...labels, 'prompt'),
      completion: all.tokens(...labels, 'completion'),
      cached: all.tokenDetails(...labels, 'cached'),
      cacheWrite: all.tokenDetails(...labels, 'cache_write'),
      reasoning: all.tokenDetails(...labels, 'reasoning'),
    },
    breakerCloses: all.breakerCloses(...labels),
    duration: all.attemptDuration(...labels),
    firstToken: all.attemptFirstToken(...labels),
  };
}

type RouteSeries = ReturnType<typeof routeSeries>;
type TargetSeries = ReturnType<typeof targetSeries>;

/** Finds each route's and each target's series once, so that a request does not have to. */
export class Series {
  private readonly routes = new Map<string, RouteSeries>();
  private readonly endpoints = new Map<string, Record<Outcome, CounterSeries>>();
  private readonly targets = new WeakMap<Target, TargetSeries>();
  /** Each model name that is passed through makes a new target, and they all share one set of series. */
  private readonly byLabels = new Map<string, TargetSeries>();

  constructor(private readonly all: Instruments) {}

  ofRoute({ name }: Route): RouteSeries {
    return this.routes.get(name) ?? kept(this.routes, name, routeSeries(this.all, name));
  }

  ofEndpoint(name: string): Record<Outcome, CounterSeries> {
    const known = this.endpoints.get(name);
    return (
      known ??
      kept(
        this.endpoints,
        name,
        seriesBy(OUTCOMES, (outcome) => this.all.byEndpoint(name, outcome)),
      )
    );
  }

  ofTarget(route: Route, target: Target): TargetSeries {
    const known = this.targets.get(target);
    if (known) return known;
    const labels = [route.name, target.provider.name, target.label];
    const key = labels.join('\n');
    const series = this.byLabels.get(key) ?? kept(this.byLabels, key, targetSeries(this.all, labels));
    return kept(this.targets, target, series);
  }

  ofFallback(route: Route, from: Target, to: Target, reason: SkipReason): CounterSeries {
    return this.all.fallbacks(route.name, nameOf(from), nameOf(to), reason);
  }

  /** Prometheus cannot see the rise of a series that is born at 1, so these begin at 0. */
  startAtZero(config: Config): void {
    const { all } = this;
    for (const [, { name }] of PATHS) this.ofEndpoint(name);
    all.requests('none', 'failed');
    all.requests('none', 'client_error');
    for (const code of SHEDDING_CODES) all.turnedAway(code);
    for (const { name, limits } of config.providers.values()) if (limits) all.queueWait(name);
    for (const route of servedRoutes(config)) {
      this.ofRoute(route);
      if (route.compression) all.compression(route.name);
      for (const [at, target] of route.targets.entries()) {
        const { labels } = this.ofTarget(route, target);
        for (const fault of target.chaos?.faults ?? [])
          all.injected(...labels, fault === 'cut' ? 'connection' : fault);
        const next = route.targets[at + 1];
        if (next) for (const reason of FALLBACK_REASONS) this.ofFallback(route, target, next, reason);
      }
    }
  }
}

function kept<Key, Value>(store: { set(key: Key, value: Value): unknown }, key: Key, value: Value): Value {
  store.set(key, value);
  return value;
}
