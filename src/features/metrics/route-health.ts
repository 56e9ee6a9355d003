// How the config's routes and targets stand in the proxy's state.
import type { Breaker, Config, Route, Target } from '../../core/index.js';
import type { State } from '../../state/state.js';

// A passed-through model that nobody asks for again is never probed, so its breaker would read open for ever.
const ABANDONED_AFTER_MS = 5 * 60_000;

/** The routes that some caller can reach. */
export function servedRoutes({ routes, directRoutes, clients }: Config): Route[] {
  const allowsDirect = clients.length === 0 || clients.some(({ direct }) => direct);
  return [...routes.values(), ...(allowsDirect ? directRoutes.values() : [])];
}

export const primariesOf = ({ targets }: Route): Target[] => targets.filter(({ priority }) => priority === 0);

/** The configured target that a breaker belongs to. A `*` target has one for each name it passes through. */
export function ownerOf({ targets }: Route, { id }: Breaker): Target | undefined {
  return (
    targets.find(({ breakerKey }) => breakerKey === id) ??
    targets.find(({ model, breakerKey }) => model === '*' && id.startsWith(breakerKey.slice(0, -1)))
  );
}

export function openBreakers(state: State, route: Route, target: Target, now: number): Breaker[] {
  if (target.model !== '*') {
    const breaker = state.fact('breaker', target.breakerKey);
    return breaker?.open ? [breaker] : [];
  }
  const isLive = ({ open, until }: Breaker) => open && now < until + ABANDONED_AFTER_MS;
  return state.facts.all('breaker').filter((one) => isLive(one) && ownerOf(route, one) === target);
}

/** Every member of the first place has an open breaker, or no ready key. */
export function isOffPrimary(state: State, route: Route, now: number): boolean {
  return primariesOf(route).every(
    (target) =>
      openBreakers(state, route, target, now).length > 0 ||
      target.provider.keys.every((key) => state.cooldown(target, key, now)),
  );
}
