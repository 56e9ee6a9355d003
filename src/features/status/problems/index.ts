import type { Maintenance, Problem } from '../shape.js';
import type { View } from '../view.js';
import { ofAbandoned, ofBudgets, ofRates, ofWaiting } from './callers.js';
import { ofKeys, ofQueue } from './providers.js';
import { ofPanels, ofReload, ofShedding } from './proxy.js';
import { ofEmptiedRoutes, ofKeptAway, ofUnable, ofUnprovenRoutes } from './routes.js';
import { ofTargets } from './targets.js';

/** What is broken, what is being done about it, and when it will be over. The worst comes first. */
export function problemsOf(view: View, maintenance: readonly Maintenance[], now: number): Problem[] {
  const { named, direct, providers, panels } = view;
  const routes = [...named, ...direct];
  const inService = providers.filter(({ name }) => !maintenance.some(({ id }) => id === name));
  const problems = [
    ...ofShedding(view, now),
    ...ofWaiting(routes),
    ...ofReload(view),
    ...ofPanels(panels),
    ...ofEmptiedRoutes(named),
    ...ofUnprovenRoutes(named),
    ...ofUnable(named),
    ...ofTargets(routes, now),
    ...inService.flatMap(ofKeys),
    ...ofKeptAway(routes),
    ...ofAbandoned(view),
    ...inService.flatMap(ofQueue),
    ...ofBudgets(view),
    ...ofRates(view),
  ];
  return problems.sort((a, b) => Number(b.level === 'bad') - Number(a.level === 'bad'));
}
