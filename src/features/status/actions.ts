import type { Refusal } from '../../core/index.js';
import type { Host } from '../feature.js';
import { restsInForce, restsOf } from './keys.js';
import type { Troubles } from './last-errors.js';

/** `changed` is false if there was nothing left to do. */
export type Done = { changed: boolean } | Refusal;

type Query = Record<string, string | undefined>;

const notFound = (message: string): Refusal => ({ status: 404, code: 'not_found', message });
const needs = (names: string): Refusal => ({
  status: 400,
  code: 'bad_request',
  message: `The query needs ${names}.`,
});

/** Ends all of a key's rests. The higher epoch overrules them on every replica. */
export function wakeKey({ config, state, clock, log }: Host, query: Query): Done {
  if (!query.provider || !query.key) return needs('`provider` and `key`, a fingerprint');
  const provider = config.providers.get(query.provider);
  const key = provider?.keys.find(({ fingerprint }) => fingerprint === query.key);
  if (!provider || !key) return notFound('No such provider has a key with that fingerprint.');

  const now = clock();
  const rests = restsOf(provider, key, restsInForce(state, now));
  if (rests.length === 0) return { changed: false };
  log.warn({ provider: provider.name, key: key.fingerprint }, 'an operator woke a key');
  for (const rest of rests) state.apply({ ...rest, at: now, until: now, strikes: 0, epoch: rest.epoch + 1 });
  return { changed: true };
}

export function resetBreaker({ config, state, clock, log }: Host, troubles: Troubles, query: Query): Done {
  const { route, target } = query;
  if (!route || !target) return needs('`route` and `target`');
  const breaker = state.fact('breaker', `${route} ${target}`);
  const isKnown = breaker || config.routes.get(route)?.targets.some(({ id }) => id === target);
  if (!isKnown) return notFound('No such route has that target.');
  if (!breaker?.open) return { changed: false };

  const now = clock();
  log.warn({ route, target }, 'an operator reset a breaker');
  state.apply({ ...breaker, open: false, at: now, until: now, epoch: breaker.epoch + 1 });
  troubles.ofTargets.delete(breaker.id);
  return { changed: true };
}
