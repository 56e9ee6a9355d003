import {
  type Attempt,
  attemptsOn,
  blamesKey,
  cooldownId,
  type Failure,
  type Key,
  type KeyCooldown,
  killsKey,
  type Learner,
  type PolicyContext,
  type Selector,
  scatter,
  type Target,
} from '../../src/core/index.js';

const MINUTE_MS = 60_000;
const HOUR_MS = 60 * MINUTE_MS;
const DEAD_KEY_RETRY_MS = 5000;

/** Spreads calls over a provider's keys, and puts a key that a failure blames on cooldown. */
export const rotateKey: Selector & Learner = {
  pickKey(context, target) {
    const { keys } = target.provider;
    if (keys.length === 1) return keys[0];
    const ready = keys.filter((key) => !context.state.cooldown(target, key, context.now));
    if (ready.length === 0) return lowest(keys, (key) => usableAt(context, target, key));
    const refused = attemptsOn(context, target).filter(({ failure }) => blamesKey(failure?.reason));
    const unrefused = ready.filter((key) => !refused.some((attempt) => attempt.key === key));
    return nextInTurn(context, target, unrefused.length > 0 ? unrefused : ready);
  },

  hold(context, target, key) {
    const cooldown = context.state.cooldown(target, key, context.now);
    if (!cooldown) return undefined;
    if (!killsKey(cooldown.reason))
      return { kind: 'cooldown', reason: cooldown.reason, until: cooldown.until };
    return { kind: 'last-resort', reason: cooldown.reason, until: nextTrial(context, cooldown) };
  },

  started({ state, now }, { target, key }) {
    const cooldown = state.cooldown(target, key, now);
    if (cooldown) return { kind: 'dead-key-tried', id: cooldown.id, at: now };
    return target.provider.keys.length > 1 ? { kind: 'turn', provider: target.provider.name } : undefined;
  },

  // A success proves a dead key mended, and ends a run of rate limits.
  committed({ state, now }, { target, key, startedAt }) {
    const cooldown =
      state.cooldown(target, key, now) ??
      state.fact('cooldown', cooldownId(target.provider, key, target.model));
    if (!cooldown || startedAt < cooldown.at) return undefined;
    const isDisproved = cooldown.until > now ? killsKey(cooldown.reason) : cooldown.strikes > 0;
    return isDisproved
      ? { ...cooldown, at: now, until: now, strikes: 0, epoch: cooldown.epoch + 1 }
      : undefined;
  },

  ended(context, attempt) {
    const { failure } = attempt;
    return failure && blamesKey(failure.reason) ? cooldownAfter(context, attempt, failure) : undefined;
  },
};

function nextInTurn({ call: { session }, state }: PolicyContext, { provider }: Target, keys: Key[]) {
  if (provider.keyOrder === 'in_order') return keys[0];
  // A session ranks the keys for itself, so it moves only when its own key is on cooldown.
  if (session !== undefined) return lowest(keys, (key) => scatter(key.fingerprint + session));
  return keys[state.turn(provider) % keys.length];
}

/** Ranks keys on cooldown: one worth waiting for, then a dead one that is due a trial, then the others. */
function usableAt(context: PolicyContext, target: Target, key: Key): number {
  const { now, state, call, waitedMs } = context;
  const cooldown = state.cooldown(target, key, now) as KeyCooldown;
  if (!killsKey(cooldown.reason)) return cooldown.until;
  const patienceEnds = now + call.route.retry.patienceMs - waitedMs;
  return nextTrial(context, cooldown) <= now ? patienceEnds + 1 : Number.POSITIVE_INFINITY;
}

function nextTrial({ state }: PolicyContext, cooldown: KeyCooldown): number {
  return Math.max(cooldown.at, state.deadKeyTriedAt(cooldown)) + DEAD_KEY_RETRY_MS;
}

function cooldownAfter(
  { state, now }: PolicyContext,
  { target, key, startedAt }: Attempt,
  failure: Failure,
): KeyCooldown {
  const { reason, retryAfterMs } = failure;
  const coversAllModels = reason === 'auth' || reason === 'billing';
  const id = cooldownId(target.provider, key, coversAllModels ? undefined : target.model);
  const earlier = state.fact('cooldown', id);
  const cooldown = (ms: number, strikes = 0): KeyCooldown => {
    return { kind: 'cooldown', id, reason, at: now, until: now + ms, strikes, epoch: earlier?.epoch ?? 0 };
  };
  if (reason !== 'rate_limit') return cooldown(reason === 'billing' ? HOUR_MS : 5 * MINUTE_MS);
  if (retryAfterMs) return cooldown(Math.min(Math.ceil(retryAfterMs), HOUR_MS));
  // Calls that were in flight together hit the same limit, and make one strike.
  const strikes = Math.max(1, (earlier?.strikes ?? 0) + (earlier && startedAt < earlier.until ? 0 : 1));
  return cooldown(Math.min(1000 * 2 ** (strikes - 1), MINUTE_MS), strikes);
}

function lowest<T>(items: readonly T[], score: (item: T) => number): T {
  return items.reduce((best, item) => (score(item) < score(best) ? item : best));
}
