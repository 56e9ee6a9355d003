import { cooldownId, type Key, type KeyCooldown, type Provider } from '../../core/index.js';
import type { State } from '../../state/state.js';
import { causeOf } from './last-errors.js';
import type { Moment } from './observer.js';
import type { KeyStatus, ProviderStatus } from './shape.js';
import { clipped, iso } from './text.js';

const MAX_COOLDOWNS = 5;

export const cooldownsInForce = (state: State, now: number): KeyCooldown[] =>
  [...state.facts.all('cooldown'), ...state.callersCooldowns.ofLatest()].filter(({ until }) => until > now);

/** The cooldowns among these that hold this key back, from one model or from all. */
export function cooldownsOf(provider: Provider, key: Key, cooldowns: readonly KeyCooldown[]): KeyCooldown[] {
  const forAll = cooldownId(provider, key);
  const forOne = cooldownId(provider, key, '');
  return cooldowns.filter(({ id }) => id === forAll || id.startsWith(forOne));
}

export function providersOf({ config, state, observer, now }: Moment): ProviderStatus[] {
  const inForce = cooldownsInForce(state, now).sort((a, b) => b.until - a.until);
  const statusOf = (provider: Provider, key: Key, index: number): KeyStatus => {
    const use = observer.activity.ofKey(provider, key);
    const rests = cooldownsOf(provider, key, inForce)
      .slice(0, MAX_COOLDOWNS)
      .map(({ id, reason, until }) => ({
        ...causeOf(reason, observer.lastErrors.ofKeys.get(cooldownId(provider, key))),
        model: clipped(id.slice(cooldownId(provider, key, '').length)) || null,
        until: iso(until),
        seconds_left: Math.ceil((until - now) / 1000),
      }));
    const stateWithoutCooldown = use.wasRefused ? 'untested' : 'ready';
    return {
      fingerprint: key.fingerprint,
      number: index + 1,
      state: rests.length > 0 ? 'cooldown' : stateWithoutCooldown,
      calls: use.calls,
      last_success_at: use.succeededAt === undefined ? null : iso(use.succeededAt),
      rests,
    };
  };
  return [...config.providers.values()].map((provider) => ({
    name: provider.name,
    queued: state.queued(provider),
    keys: provider.keys.map((key, index) => statusOf(provider, key, index)),
  }));
}
