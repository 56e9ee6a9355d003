import { ENDPOINTS } from '../../../providers/index.js';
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
import type { Cell } from './counter.js';
import type { Instruments } from './instruments.js';
import { servedRoutes } from './route-health.js';

const OUTCOMES = ['success', 'client_error', 'failed', 'cancelled'] as const;
const RESULTS = ['ok', 'cancelled', ...REASONS] as const;
const FALLBACK_REASONS: readonly SkipReason[] = [...REASONS, ...SKIP_REASONS];
export const SHEDDING_CODES = ['proxy_overloaded', 'queue_full'];

const nameOf = ({ provider, label }: Target) => `${provider.name}/${label}`;

function cellsBy<Name extends string>(names: readonly Name[], cell: (name: Name) => Cell) {
  return Object.fromEntries(names.map((name) => [name, cell(name)])) as Record<Name, Cell>;
}

function routeCells(all: Instruments, route: string) {
  return {
    outcomes: cellsBy(OUTCOMES, (outcome) => all.requests.cell(route, outcome)),
    saved: all.saved.cell(route),
    abandoned: all.abandoned.cell(route),
    rescues: cellsBy(RESCUES, (rescue) => all.rescues.cell(route, rescue)),
    primaryLosses: all.primaryLosses.cell(route),
    duration: all.duration.cell(route),
    firstToken: all.firstToken.cell(route),
  };
}

function targetCells(all: Instruments, labels: string[]) {
  return {
    labels,
    results: cellsBy(RESULTS, (result) => all.attempts.cell(...labels, result)),
    prompt: all.tokens.cell(...labels, 'prompt'),
    completion: all.tokens.cell(...labels, 'completion'),
    cached: all.tokenDetails.cell(...labels, 'cached'),
    cacheWrite: all.tokenDetails.cell(...labels, 'cache_write'),
    reasoning: all.tokenDetails.cell(...labels, 'reasoning'),
    breakerCloses: all.breakerCloses.cell(...labels),
    duration: all.attemptDuration.cell(...labels),
    firstToken: all.attemptFirstToken.cell(...labels),
  };
}

type RouteCells = ReturnType<typeof routeCells>;
type TargetCells = ReturnType<typeof targetCells>;

/** Finds each route's and target's cells once, so that counting is an addition. */
export class Series {
  private readonly routes = new Map<string, RouteCells>();
  private readonly endpoints = new Map<string, Record<Outcome, Cell>>();
  private readonly targets = new WeakMap<Target, TargetCells>();
  /** Each model name that is passed through makes a new target, and they all share one set of cells. */
  private readonly byLabels = new Map<string, TargetCells>();

  constructor(private readonly all: Instruments) {}

  ofRoute({ name }: Route): RouteCells {
    return this.routes.get(name) ?? kept(this.routes, name, routeCells(this.all, name));
  }

  ofEndpoint(name: string): Record<Outcome, Cell> {
    const known = this.endpoints.get(name);
    return (
      known ??
      kept(
        this.endpoints,
        name,
        cellsBy(OUTCOMES, (outcome) => this.all.byEndpoint.cell(name, outcome)),
      )
    );
  }

  ofTarget(route: Route, target: Target): TargetCells {
    const known = this.targets.get(target);
    if (known) return known;
    const labels = [route.name, target.provider.name, target.label];
    const key = labels.join('\n');
    const cells = this.byLabels.get(key) ?? kept(this.byLabels, key, targetCells(this.all, labels));
    return kept(this.targets, target, cells);
  }

  ofFallback(route: Route, from: Target, to: Target, reason: SkipReason): Cell {
    return this.all.fallbacks.cell(route.name, nameOf(from), nameOf(to), reason);
  }

  /** Prometheus cannot see the rise of a series that is born at 1, so these begin at 0. */
  startAtZero(config: Config): void {
    const { all } = this;
    for (const { name } of ENDPOINTS.values()) this.ofEndpoint(name);
    all.requests.cell('none', 'failed');
    all.requests.cell('none', 'client_error');
    for (const code of SHEDDING_CODES) all.turnedAway.cell(code);
    for (const { name, limits } of config.providers.values()) if (limits) all.queueWait.cell(name);
    for (const route of servedRoutes(config)) {
      this.ofRoute(route);
      if (route.compression) all.compression.cell(route.name);
      for (const [at, target] of route.targets.entries()) {
        const { labels } = this.ofTarget(route, target);
        for (const fault of target.chaos?.faults ?? [])
          all.injected.cell(...labels, fault === 'cut' ? 'connection' : fault);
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
