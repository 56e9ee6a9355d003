import type { FeatureHost } from '../../feature.js';
import type { Moment } from '../observer.js';
import type { Problem, Snapshot } from '../shape.js';
import { ofAbandoned, ofClients, ofStalls } from './callers.js';
import { ofKeys, ofQueue } from './providers.js';
import { ofPanels, ofReload, ofShedding } from './proxy.js';
import { ofEmptiedRoutes, ofTargets } from './targets.js';

type Parts = Pick<Snapshot, 'routes' | 'providers' | 'maintenance' | 'panels'>;

/** What is broken, what is being done about it, and when it will be over. The worst comes first. */
export function problemsOf(host: FeatureHost, moment: Moment, parts: Parts): Problem[] {
  const { routes, providers, maintenance, panels } = parts;
  const inService = providers.filter(({ name }) => !maintenance.some(({ id }) => id === name));
  const problems = [
    ...ofShedding(moment),
    ...ofStalls(host.running(), moment),
    ...ofReload(host),
    ...ofPanels(panels),
    ...ofEmptiedRoutes(routes),
    ...ofTargets(routes),
    ...inService.flatMap(ofKeys),
    ...ofAbandoned(moment),
    ...inService.flatMap(ofQueue),
    ...ofClients(moment),
  ];
  return problems.sort((a, b) => Number(b.level === 'bad') - Number(a.level === 'bad'));
}
