// How the config's routes and targets stand in the proxy's state.
import { isOutForMaintenance } from '../../../policies/routing/skip-disabled.js';
import {
  type Breaker,
  type Config,
  type Degradation,
  isDegraded,
  type Route,
  type Target,
} from '../../core/index.js';
import type { State } from '../../state/state.js';

// A passed-through model that nobody asks for again is never probed, so its breaker would read open for ever.
const FORGOTTEN_AFTER_MS = 5 * 60_000;

/** The routes that some caller can reach. */
export function servedRoutes({ routes, directRoutes, clients }: Config): Route[] {
  const allowsDirect = clients.length === 0 || clients.some(({ direct }) => direct);
  return [...routes.values(), ...(allowsDirect ? directRoutes.values() : [])];
}

/** The members of the first place that is not out for maintenance. */
export function primariesOf(state: State, { targets }: Route, now: number): Target[] {
  const inService = targets.filter((target) => !isOutForMaintenance(state, target, now));
  return inService.filter(({ priority }) => priority === inService[0]?.priority);
}

/** The configured target that a fact is about. A `*` target has one for each name that it passes through. */
export function ownerOf({ name, targets }: Route, { id }: Breaker | Degradation): Target | undefined {
  return (
    targets.find(({ breakerKey }) => breakerKey === id) ??
    targets.find(({ model, provider }) => model === '*' && id.startsWith(`${name} ${provider.name}/`))
  );
}

function factsOn<K extends 'breaker' | 'degradation'>(state: State, kind: K, route: Route, target: Target) {
  if (target.model === '*')
    return state.facts.all(kind).filter((fact) => ownerOf(route, fact as Breaker | Degradation) === target);
  const fact = state.fact(kind, target.breakerKey);
  return fact ? [fact] : [];
}

export function openBreakers(state: State, route: Route, target: Target, now: number): Breaker[] {
  return factsOn(state, 'breaker', route, target).filter(
    ({ open, until }) => open && (target.model !== '*' || now < until + FORGOTTEN_AFTER_MS),
  );
}

export function degradationOf(
  state: State,
  route: Route,
  target: Target,
  now: number,
): Degradation | undefined {
  if (isOutForMaintenance(state, target, now)) return undefined;
  return factsOn(state, 'degradation', route, target).find((fact) => isDegraded(fact, now));
}

/** Every primary has an open breaker, or no ready key. */
export function isOffPrimary(state: State, route: Route, now: number): boolean {
  const primaries = primariesOf(state, route, now);
  const isOut = (target: Target) =>
    openBreakers(state, route, target, now).length > 0 ||
    target.provider.keys.every((key) => state.cooldown(target, key, now));
  return primaries.length > 0 && primaries.every(isOut);
}
