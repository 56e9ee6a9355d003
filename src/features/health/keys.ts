import {
  cooldownId,
  type Key,
  type KeyCooldown,
  killsKey,
  type Provider,
  placeOf,
} from '../../core/index.js';
import type { State } from '../../state/state.js';
import { clipped, iso } from '../status/text.js';
import { causeOf, NEVER } from './activity.js';
import { isoOrNull, type Moment, onlyFor } from './moment.js';
import type { Cause, Cooldown, KeyStatus, ProviderStatus } from './shape.js';

const MAX_COOLDOWNS = 5;

export const cooldownsInForce = (state: State, now: number): KeyCooldown[] =>
  [...state.facts.all('cooldown'), ...state.callersCooldowns.ofLatest()].filter(({ until }) => until > now);

/** The cooldowns among these that hold this key back, from one model or from all. */
export function cooldownsOf(provider: Provider, key: Key, cooldowns: readonly KeyCooldown[]): KeyCooldown[] {
  const forAll = cooldownId(provider, key);
  const forOne = cooldownId(provider, key, '');
  return cooldowns.filter(({ id }) => id === forAll || id.startsWith(forOne));
}

/** When a key last answered, here or at another replica, and why it has been refused since, if it has. */
export function recordOfKey(
  provider: Provider,
  key: Key,
  { state, activity }: Moment,
): { answeredAt: number; refusal?: Cause; failedProbeAt?: number } {
  const { answeredAt: ownAt, wasRefused, lastError, resetAt } = activity.ofKey(provider, key);
  const heard = state.fact('last-heard', cooldownId(provider, key));
  const sharedAt = heard?.result === 'ok' ? heard.at : NEVER;
  const answeredAt = Math.max(ownAt, sharedAt);
  if (heard && killsKey(heard.result) && heard.at > Math.max(ownAt, resetAt))
    return { answeredAt, refusal: causeOf(heard.result, lastError), failedProbeAt: heard.at };
  // One caller's login being refused says nothing of the next caller's.
  const isRefused = wasRefused && !provider.usesCallersKey && lastError && lastError.at >= sharedAt;
  return isRefused ? { answeredAt, refusal: causeOf(lastError.reason, lastError) } : { answeredAt };
}

export function providersOf(moment: Moment): ProviderStatus[] {
  const { config, state, now } = moment;
  const inForce = cooldownsInForce(state, now).sort((a, b) => b.until - a.until);
  return [...config.providers.values()].map((provider) => ({
    name: provider.name,
    queued: state.queued(provider),
    keys: provider.keys.map((key) => statusOfKey(provider, key, inForce, moment)),
  }));
}

function statusOfKey(provider: Provider, key: Key, inForce: KeyCooldown[], moment: Moment): KeyStatus {
  const { attempts, lastError, resetAt } = moment.activity.ofKey(provider, key);
  const { answeredAt, refusal, failedProbeAt } = recordOfKey(provider, key, moment);
  const rests = cooldownsOf(provider, key, inForce)
    .slice(0, MAX_COOLDOWNS)
    .map(
      (cooldown): Cooldown => ({
        ...causeOf(cooldown.reason, lastError),
        only_for: onlyFor(cooldown, provider),
        model: clipped(cooldown.id.slice(cooldownId(provider, key, '').length)) || null,
        until: iso(cooldown.until),
        seconds_left: Math.ceil((cooldown.until - moment.now) / 1000),
      }),
    );
  const unproven = failedProbeAt === undefined ? 'untested' : 'failing';
  const state = refusal || answeredAt <= resetAt ? unproven : 'ready';
  return {
    fingerprint: key.fingerprint,
    ...placeOf(provider, key),
    state: rests.length > 0 ? 'cooldown' : state,
    refusal: refusal ?? null,
    calls: attempts,
    last_success_at: isoOrNull(answeredAt),
    rests,
  };
}
