import { type Key, type Provider, type Rest, restId } from '../../core/index.js';
import type { State } from '../../state/state.js';
import type { Moment } from './chains.js';
import { causeOf } from './last-errors.js';
import type { KeyStatus, ProviderStatus } from './shape.js';
import { clipped, iso } from './text.js';

const MOST_RESTS = 5;

export const restsInForce = (state: State, now: number): Rest[] =>
  state.facts.all('rest').filter(({ until }) => until > now);

/** The rests among these that hold this key back, from one model or from all. */
export function restsOf(provider: Provider, key: Key, rests: readonly Rest[]): Rest[] {
  const forAll = restId(provider, key);
  const forOne = restId(provider, key, '');
  return rests.filter(({ id }) => id === forAll || id.startsWith(forOne));
}

export function providersOf({ config, state, troubles, now }: Moment): ProviderStatus[] {
  const inForce = restsInForce(state, now).sort((a, b) => b.until - a.until);
  const statusOf = (provider: Provider, key: Key): KeyStatus => ({
    fingerprint: key.fingerprint,
    rests: restsOf(provider, key, inForce)
      .slice(0, MOST_RESTS)
      .map(({ id, reason, until }) => ({
        ...causeOf(reason, troubles.ofKeys.get(restId(provider, key))),
        model: clipped(id.slice(restId(provider, key, '').length)) || null,
        until: iso(until),
        seconds_left: Math.ceil((until - now) / 1000),
      })),
  });
  return [...config.providers.values()].map((provider) => ({
    name: provider.name,
    queued: state.queued(provider),
    keys: provider.keys.map((key) => statusOf(provider, key)),
  }));
}
