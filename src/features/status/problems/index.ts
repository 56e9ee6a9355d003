import type { FeatureHost } from '../../feature.js';
import type { StatusObserver } from '../observer.js';
import type { Problem, RouteStatus, Snapshot } from '../shape.js';
import { ofAbandoned, ofBudgets, ofRates, ofWaiting } from './callers.js';
import { ofKeys, ofQueue } from './providers.js';
import { ofPanels, ofReload, ofShedding } from './proxy.js';
import { ofEmptiedRoutes, ofKeptAway, ofUnable, ofUnprovenRoutes } from './routes.js';
import { ofTargets } from './targets.js';

interface Parts extends Pick<Snapshot, 'providers' | 'maintenance' | 'panels'> {
  /** The config's routes, and those for `provider/model` that are in use. */
  readonly named: readonly RouteStatus[];
  readonly direct: readonly RouteStatus[];
}

/** What is broken, what is being done about it, and when it will be over. The worst comes first. */
export function problemsOf(
  host: FeatureHost,
  observer: StatusObserver,
  parts: Parts,
  now: number,
): Problem[] {
  const { named, direct, providers, maintenance, panels } = parts;
  const routes = [...named, ...direct];
  const inService = providers.filter(({ name }) => !maintenance.some(({ id }) => id === name));
  const problems = [
    ...ofShedding(observer, now),
    ...ofWaiting(routes),
    ...ofReload(host),
    ...ofPanels(panels),
    ...ofEmptiedRoutes(named),
    ...ofUnprovenRoutes(named),
    ...ofUnable(named),
    ...ofTargets(routes, now),
    ...inService.flatMap(ofKeys),
    ...ofKeptAway(routes),
    ...ofAbandoned(observer, now),
    ...inService.flatMap(ofQueue),
    ...ofBudgets(host.budgets(), observer, now),
    ...ofRates(observer, now),
  ];
  return problems.sort((a, b) => Number(b.level === 'bad') - Number(a.level === 'bad'));
}
