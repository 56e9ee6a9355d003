import type { ErrorResponse } from '../../core/index.js';
import type { FeatureHost } from '../feature.js';
import { cooldownsInForce, cooldownsOf } from './keys.js';
import type { LastErrors } from './last-errors.js';

/** `changed` is false if there was nothing left to do. */
export type Done = { changed: boolean } | ErrorResponse;

type Query = Record<string, string | undefined>;

const notFound = (message: string): ErrorResponse => ({ status: 404, code: 'not_found', message });
const needs = (names: string): ErrorResponse => ({
  status: 400,
  code: 'bad_request',
  message: `The query needs ${names}.`,
});

/** Ends all of a key's cooldowns. The higher epoch overrules them on every replica. */
export function clearCooldown({ config, state, clock, log }: FeatureHost, query: Query): Done {
  if (!query.provider || !query.key) return needs('`provider` and `key`, a fingerprint');
  const provider = config.providers.get(query.provider);
  const key = provider?.keys.find(({ fingerprint }) => fingerprint === query.key);
  if (!provider || !key) return notFound('No such provider has a key with that fingerprint.');

  const now = clock();
  const cooldowns = cooldownsOf(provider, key, cooldownsInForce(state, now));
  if (cooldowns.length === 0) return { changed: false };
  log.warn({ provider: provider.name, key: key.fingerprint }, 'an operator woke a key');
  for (const cooldown of cooldowns)
    state.apply({ ...cooldown, at: now, until: now, strikes: 0, epoch: cooldown.epoch + 1 });
  return { changed: true };
}

export function resetBreaker(
  { config, state, clock, log }: FeatureHost,
  lastErrors: LastErrors,
  query: Query,
): Done {
  const { route, target } = query;
  if (!route || !target) return needs('`route` and `target`');
  const breaker = state.fact('breaker', `${route} ${target}`);
  const isKnown = breaker || config.routes.get(route)?.targets.some(({ id }) => id === target);
  if (!isKnown) return notFound('No such route has that target.');
  if (!breaker?.open) return { changed: false };

  const now = clock();
  log.warn({ route, target }, 'an operator reset a breaker');
  state.apply({ ...breaker, open: false, at: now, until: now, epoch: breaker.epoch + 1 });
  lastErrors.ofTargets.delete(breaker.id);
  return { changed: true };
}
