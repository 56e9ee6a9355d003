import type { BudgetStanding, FeatureHost, Panel } from '../feature.js';
import type { StatusObserver } from './observer.js';
import type { Cost, RouteStatus, Snapshot } from './shape.js';

/** How often something has happened to a route or a client in the last minute. */
export interface Count {
  readonly name: string;
  readonly count: number;
}

/** What one process has seen. It is plain data, so that several workers' views can be merged into one page. */
export interface View extends Pick<Snapshot, 'providers' | 'requests' | 'history'> {
  readonly worker: number | undefined;
  readonly startedAt: number;
  readonly isConnected: boolean | undefined;
  readonly refusedReload: FeatureHost['refusedReload'];
  readonly inFlight: number;
  readonly buffered: number;
  readonly cost: Cost | undefined;
  /** The config's routes, and each provider's route for `provider/model`. */
  readonly named: RouteStatus[];
  readonly direct: RouteStatus[];
  readonly panels: Panel[];
  readonly budgets: BudgetStanding[];
  readonly shedAt: number;
  readonly staleAnswers: number;
  readonly abandoned: Count[];
  readonly overBudget: Count[];
  readonly overRate: Count[];
}

export function viewOf(host: FeatureHost, observer: StatusObserver, now: number): View {
  const { config, state, health } = host;
  const routes = health.routes([...config.routes.values(), ...config.directRoutes.values()]);
  return {
    worker: host.workers?.number,
    startedAt: observer.startedAt,
    isConnected: state.coordinator.isConnected?.(),
    refusedReload: host.refusedReload,
    inFlight: host.inFlight,
    buffered: host.buffered,
    cost: host.cost(),
    named: routes.slice(0, config.routes.size),
    direct: routes.slice(config.routes.size),
    providers: health.providers(),
    panels: host.panels(),
    budgets: host.budgets(),
    requests: observer.requests.latest(),
    history: observer.traffic.steps(now),
    shedAt: observer.shedAt,
    staleAnswers: observer.staleAnswers.total(now),
    abandoned: observer.abandoned.read(now),
    overBudget: observer.overBudget.read(now),
    overRate: observer.overRate.read(now),
  };
}
