import { pauseOf } from '../../../policies/routing/skip-disabled.js';
import { allRoutes, type ErrorResponse } from '../../core/index.js';
import { wallTime } from '../../transport/clock.js';
import type { FeatureHost } from '../feature.js';
import { openBreakers } from '../metrics/route-health.js';
import { cooldownsInForce, cooldownsOf } from './keys.js';
import type { LastErrors } from './last-errors.js';

/** `changed` is false if there was nothing left to do. */
export type Done = { changed: boolean } | ErrorResponse;

type Query = Record<string, string | undefined>;

const PAUSE_MS = 24 * 3_600_000;

const notFound = (message: string): ErrorResponse => ({ status: 404, code: 'not_found', message });
const needs = (names: string): ErrorResponse => ({
  status: 400,
  code: 'bad_request',
  message: `The query needs ${names}.`,
});

/** Ends all the cooldowns of these keys. The higher epoch overrules them on every replica. */
export function clearCooldown({ config, state, clock, log }: FeatureHost, query: Query): Done {
  if (!query.provider || !query.key) return needs('`provider` and `key`, a fingerprint');
  const provider = config.providers.get(query.provider);
  const fingerprints = query.key.split(',');
  const keys = provider?.keys.filter(({ fingerprint }) => fingerprints.includes(fingerprint)) ?? [];
  if (!provider || keys.length === 0) return notFound('No such provider has a key with that fingerprint.');

  const now = clock();
  const inForce = cooldownsInForce(state, now);
  const onCooldown = keys.filter((key) => cooldownsOf(provider, key, inForce).length > 0);
  for (const key of onCooldown) {
    log.warn({ provider: provider.name, key: key.fingerprint }, 'an operator woke a key');
    for (const cooldown of cooldownsOf(provider, key, inForce))
      state.apply({ ...cooldown, at: now, until: now, strikes: 0, epoch: cooldown.epoch + 1 });
  }
  return { changed: onCooldown.length > 0 };
}

/** Closes one breaker, or all of a provider's. */
export function resetBreaker(host: FeatureHost, lastErrors: LastErrors, query: Query): Done {
  const { state, clock, log } = host;
  const named = query.provider ? breakersOf(host, query.provider) : breakerOf(host, query);
  if (!Array.isArray(named)) return named;
  let changed = false;
  for (const { route, target } of named) {
    const breaker = state.fact('breaker', `${route} ${target}`);
    if (!breaker?.open) continue;
    const now = clock();
    log.warn({ route, target }, 'an operator reset a breaker');
    state.apply({ ...breaker, open: false, at: now, until: now, epoch: breaker.epoch + 1 });
    lastErrors.ofTargets.delete(breaker.id);
    changed = true;
  }
  return { changed };
}

function breakerOf({ config, state }: FeatureHost, { route, target }: Query) {
  if (!route || !target) return needs('`route` and `target`, or `provider`');
  const isKnown =
    state.fact('breaker', `${route} ${target}`) ||
    config.routes.get(route)?.targets.some(({ id }) => id === target);
  return isKnown ? [{ route, target }] : notFound('No such route has that target.');
}

function breakersOf({ config, state }: FeatureHost, provider: string) {
  if (!config.providers.has(provider)) return notFound('No provider has that name.');
  return allRoutes(config).flatMap((route) =>
    route.targets
      .filter((target) => target.provider.name === provider)
      .flatMap((target) => openBreakers(state, route, target, 0))
      .map(({ id }) => ({ route: route.name, target: id.slice(route.name.length + 1) })),
  );
}

/** Takes a provider out, or a target on every route that has it, or puts it back. */
export function setPaused({ config, state, clock }: FeatureHost, query: Query, isPaused: boolean): Done {
  const { provider, target } = query;
  const id = provider || target;
  if (!id || (provider && target)) return needs('either `provider` or `target`');
  const now = clock();
  const wasPaused = pauseOf(state, id, now) !== undefined;
  const isKnown = provider
    ? config.providers.has(provider)
    : allRoutes(config).some(({ targets }) => targets.some((one) => one.id === id && one.model !== '*'));
  if (!isKnown && !wasPaused) {
    return notFound(
      provider
        ? 'No provider has that name.'
        : 'No route has that target. For one with a `*`, pause its provider.',
    );
  }
  if (!isPaused && !wasPaused) return { changed: false };
  // The epoch is the time, so that the operator's latest action wins even on a replica that missed the
  // earlier ones.
  const epoch = Math.max(Math.floor(wallTime(now)), (state.fact('pause', id)?.epoch ?? 0) + 1);
  state.apply({ kind: 'pause', id, isPaused, at: now, until: isPaused ? now + PAUSE_MS : now, epoch });
  return { changed: isPaused !== wasPaused };
}
