// What the facts about a target mean to an operator, for the log and for notifications.
import { pauseOf } from '../../policies/routing/skip-disabled.js';
import { allRoutes, type Config, isDegraded, type Route, type Target } from '../core/index.js';
import type { State } from '../state/state.js';

export interface RouteTarget {
  readonly route: Route;
  readonly target: Target;
}

/** The configured target that a breaker belongs to: for a model that a caller named, the one with a `*`. */
export function findTarget(config: Config, breakerKey: string): RouteTarget | undefined {
  let wildcard: RouteTarget | undefined;
  for (const route of allRoutes(config)) {
    if (!breakerKey.startsWith(`${route.name} `)) continue;
    for (const target of route.targets) {
      if (target.breakerKey === breakerKey) return { route, target };
      if (target.model === '*' && breakerKey.startsWith(`${route.name} ${target.provider.name}/`))
        wildcard ??= { route, target };
    }
  }
  return wildcard;
}

/** The first of the route's other targets with nothing known against it. A request may still skip it for what it asks. */
export function standIn(state: State, { route, target }: RouteTarget, now: number): Target | undefined {
  return route.targets.find(
    (other) =>
      other !== target &&
      !other.isDisabled &&
      !pauseOf(state, other.id, now) &&
      !pauseOf(state, other.provider.name, now) &&
      !state.fact('breaker', other.breakerKey)?.open &&
      !isDegraded(state.fact('degradation', other.breakerKey), now) &&
      other.provider.keys.some((key) => !state.cooldown(other, key, now)),
  );
}
