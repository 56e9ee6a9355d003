import { isOutForMaintenance } from '../../../policies/routing/skip-disabled.js';
import type { EndpointName, Route, Target } from '../../core/index.js';
import type { FeatureHost } from '../feature.js';
import { NEVER } from '../health/activity.js';
import { ownerOf, passedThrough } from '../health/patterns.js';
import { probeTargetsOf } from './probe-targets.js';

/** A target that `probe_idle` may probe. */
export interface Candidate {
  readonly route: Route;
  readonly target: Target;
  readonly endpoint: EndpointName;
  readonly idleMs: number;
}

/** The targets of the routes that set `probe_idle`, the most often probed first. */
export function candidatesOf(host: FeatureHost, now: number): Candidate[] {
  const { config, state } = host;
  const routes = [...config.routes.values()].filter(({ probeIdleMs }) => probeIdleMs);
  const filledIn = routes.map((route) => ({
    ...route,
    targets: route.targets.flatMap((target) => modelFor(host, route, target) ?? []),
  }));
  const probeTargets = probeTargetsOf({
    ...config,
    routes: new Map(filledIn.map((route) => [route.name, route])),
    directRoutes: new Map(),
  });
  return probeTargets
    .filter(({ target, isProbed }) => isProbed && !isOutForMaintenance(state, target, now))
    .map(({ target, endpoint, routes: names }) => {
      const sharing = routes.filter(({ name }) => names.includes(name));
      const idleMs = Math.min(...sharing.map(({ probeIdleMs }) => probeIdleMs as number));
      return { route: sharing[0] as Route, target, endpoint, idleMs };
    })
    .sort((a, b) => a.idleMs - b.idleMs);
}

/** The model to probe for one of the config's targets. For a pattern, it is the one that last answered through it. */
function modelFor({ health }: FeatureHost, route: Route, target: Target): Target | undefined {
  // A caller's credential is never kept, and a probe that got through would end a drill.
  if (target.provider.usesCallersKey || target.chaos?.rate) return undefined;
  if (target.model !== '*') return target;
  const [latest] = [...health.activity.ofRoute(route).named]
    .filter(([id, { servedAt }]) => servedAt > NEVER && ownerOf(route, id) === target)
    .sort(([, a], [, b]) => b.servedAt - a.servedAt);
  return latest && passedThrough(route, target, latest[0]);
}
