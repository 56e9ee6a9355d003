import { pauseOf } from '../../../policies/routing/skip-disabled.js';
import {
  allRoutes,
  cooldownId,
  type ErrorResponse,
  killsKey,
  type Route,
  type Target,
} from '../../core/index.js';
import { wallTime } from '../../transport/clock.js';
import type { FeatureHost } from '../feature.js';
import { cooldownsInForce, cooldownsOf } from '../health/keys.js';
import { idOnRoute, ownerOf, passedThrough } from '../health/patterns.js';
import type { Done } from './shape.js';
import { listed } from './text.js';

export type Result = Done | ErrorResponse;

type Query = Record<string, string | undefined>;

const PAUSE_MS = 24 * 3_600_000;
const ONLY_HERE = 'Redis is away, so only this replica knows. The others go on as before until it is back.';

const notFound = (message: string): ErrorResponse => ({ status: 404, code: 'not_found', message });
const needs = (names: string): ErrorResponse => ({
  status: 400,
  code: 'bad_request',
  message: `The query needs ${names}.`,
});

function done({ state }: FeatureHost, changed: boolean, caveat?: string): Done {
  const note = [caveat, state.coordinator.isConnected?.() === false && ONLY_HERE].filter(Boolean).join(' ');
  return note ? { changed, note } : { changed };
}

/** Ends all the cooldowns of these keys. The higher epoch overrules them on every replica. */
export function clearCooldown(host: FeatureHost, query: Query): Result {
  const { config, state, clock, log } = host;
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
  for (const key of keys) {
    const hasFailedProbe = killsKey(state.fact('last-heard', cooldownId(provider, key))?.result);
    if (hasFailedProbe || onCooldown.includes(key)) host.health.activity.ofKey(provider, key).reset(now);
  }
  return done(host, onCooldown.length > 0);
}

/** Lifts all that holds requests back from one target, from each model of a pattern, or from all of a provider. */
export function reset(host: FeatureHost, { provider, route: name, target: id }: Query): Result {
  if (!provider && !(name && id)) return needs('`route` and `target`, or `provider`');
  if (provider && !host.config.providers.has(provider)) return notFound('No provider has that name.');
  const isNamed = (route: Route, target: Target) =>
    provider ? target.provider.name === provider : target.id === id || ownerOf(route, target.id)?.id === id;
  const named = allRoutes(host.config)
    .filter((route) => provider || route.name === name)
    .flatMap((route) =>
      knownTargetsOf(host, route).flatMap((target) => (isNamed(route, target) ? { route, target } : [])),
    );
  if (named.length === 0) return notFound('No such route has that target.');
  const changes = named.map(({ route, target }) => resetTarget(host, route, target));
  return done(host, changes.includes(true));
}

/** A route's own targets, and every model that callers are known to have named through them. */
function knownTargetsOf({ state, health }: FeatureHost, route: Route): Target[] {
  const judged = [...state.facts.all('breaker'), ...state.facts.all('degradation')];
  const ids = new Set([
    ...health.activity.ofRoute(route).named.keys(),
    ...judged.flatMap(({ id }) => idOnRoute(route, id) ?? []),
  ]);
  const models = [...ids].flatMap((id) => {
    const owner = ownerOf(route, id);
    return owner && owner.id !== id ? passedThrough(route, owner, id) : [];
  });
  return [...route.targets, ...models];
}

/** Returns whether anything stood against the target. */
function resetTarget({ state, health, clock, log }: FeatureHost, route: Route, target: Target): boolean {
  const { breakerKey: id, provider, model } = target;
  if (model === '*') return false;
  const now = clock();
  const breaker = state.fact('breaker', id);
  const degradation = state.fact('degradation', id);
  const testimonies = [id, ...provider.keys.map((key) => cooldownId(provider, key, model))].flatMap(
    (subject) => state.testimonies.of(subject) ?? [],
  );
  const activity = health.activity.ofRoute(route);
  const hasFailedProbe = (state.fact('last-heard', target.id)?.result ?? 'ok') !== 'ok';
  const isChanged = Boolean(
    breaker?.open ||
      degradation?.isDegraded ||
      activity.find(target.id)?.lastError ||
      testimonies.some(({ streaks }) => streaks.size > 0),
  );

  // Each replica forgets its callers' streaks when it hears of a closed breaker, so one is sent even if none was open.
  const { reason = 'server_error', cooldownMs = 0, epoch = 0 } = breaker ?? {};
  state.apply({
    kind: 'breaker',
    id,
    open: false,
    reason,
    cooldownMs,
    at: now,
    until: now,
    epoch: epoch + 1,
  });
  if (degradation?.isDegraded)
    state.apply({ ...degradation, isDegraded: false, at: now, until: now, epoch: degradation.epoch + 1 });
  for (const testimony of testimonies) testimony.judged();
  if (isChanged || hasFailedProbe) activity.needed(target, now).reset(now);
  if (isChanged) log.warn({ route: route.name, target: target.id }, 'an operator reset a breaker');
  return isChanged;
}

/** Takes a provider out, or a target on every route that has it, or puts it back. */
export function setPaused(host: FeatureHost, query: Query, isPaused: boolean): Result {
  const { config, state, clock } = host;
  const { provider, target } = query;
  const id = provider || target;
  if (!id || (provider && target)) return needs('either `provider` or `target`');
  const now = clock();
  const wasPaused = pauseOf(state, id, now) !== undefined;
  const targets = allRoutes(config)
    .flatMap((route) => route.targets)
    .filter((one) => (provider ? one.provider.name === id : one.id === id && one.model !== '*'));
  if (targets.length === 0 && !wasPaused) {
    return notFound(
      provider
        ? 'No provider has that name.'
        : 'No route has that target. For one with a `*`, pause its provider.',
    );
  }
  if (isPaused || wasPaused) {
    // The epoch is the time, so that the operator's latest action wins even on a replica that missed the
    // earlier ones.
    const epoch = Math.max(Math.floor(wallTime(now)), (state.fact('pause', id)?.epoch ?? 0) + 1);
    state.apply({ kind: 'pause', id, isPaused, at: now, until: isPaused ? now + PAUSE_MS : now, epoch });
  }
  return done(host, isPaused !== wasPaused, isPaused ? undefined : whatStaysOut(host, id, targets));
}

/** Says what a resume has not put back, because another pause or the config keeps it out. */
function whatStaysOut({ state, clock }: FeatureHost, id: string, targets: Target[]): string | undefined {
  const isPaused = (name: string) => pauseOf(state, name, clock()) !== undefined;
  const provider = targets[0]?.provider.name;
  if (provider === undefined) return undefined;
  if (isPaused(provider)) return `${id} stays out, because its provider ${provider} is paused too.`;
  if (targets.every(({ isDisabled }) => isDisabled))
    return `${id} stays out, because the config disables it.`;
  const paused = [...new Set(targets.map((target) => target.id))].filter(isPaused);
  return paused.length > 0 ? `Still paused by name: ${listed(paused)}.` : undefined;
}
