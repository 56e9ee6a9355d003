import {
  type Attempt,
  attemptsOn,
  blamesKey,
  type Failure,
  type Key,
  killsKey,
  type Policy,
  type Rest,
  restId,
  type Situation,
  scatter,
  type Target,
} from '../../src/core/index.js';

const MINUTE_MS = 60_000;
const HOUR_MS = 60 * MINUTE_MS;
const DEAD_KEY_RETRY_MS = 5000;

/** Spreads calls over a provider's keys, and rests a key that a failure blames. */
export const rotateKey: Policy = {
  pickKey(situation, target) {
    const { keys } = target.provider;
    if (keys.length === 1) return keys[0];
    const ready = keys.filter((key) => !situation.state.rest(target, key, situation.now));
    if (ready.length === 0) return lowest(keys, (key) => usableAt(situation, target, key));
    const refused = attemptsOn(situation, target).filter(({ failure }) => blamesKey(failure?.reason));
    const unrefused = ready.filter((key) => !refused.some((attempt) => attempt.key === key));
    return nextInTurn(situation, target, unrefused.length > 0 ? unrefused : ready);
  },

  hold(situation, target, key) {
    const rest = situation.state.rest(target, key, situation.now);
    if (!rest) return undefined;
    if (!killsKey(rest.reason)) return { kind: 'rest', reason: rest.reason, until: rest.until };
    return { kind: 'last-resort', reason: rest.reason, until: nextTrial(situation, rest) };
  },

  started({ state, now }, { target, key }) {
    const rest = state.rest(target, key, now);
    if (rest) return { kind: 'dead-key-tried', id: rest.id, at: now };
    return target.provider.keys.length > 1 ? { kind: 'turn', provider: target.provider.name } : undefined;
  },

  // A success proves a dead key mended, and ends a run of rate limits.
  committed({ state, now }, { target, key, startedAt }) {
    const rest =
      state.rest(target, key, now) ?? state.fact('rest', restId(target.provider, key, target.model));
    if (!rest || startedAt < rest.at) return undefined;
    const isDisproved = rest.until > now ? killsKey(rest.reason) : rest.strikes > 0;
    return isDisproved ? { ...rest, at: now, until: now, strikes: 0, epoch: rest.epoch + 1 } : undefined;
  },

  ended(situation, attempt) {
    const { failure } = attempt;
    return failure && blamesKey(failure.reason) ? restAfter(situation, attempt, failure) : undefined;
  },
};

function nextInTurn({ call: { session }, state }: Situation, { provider }: Target, keys: Key[]) {
  if (provider.keyOrder === 'in_order') return keys[0];
  // A session ranks the keys for itself, so it moves only when its own key rests.
  if (session !== undefined) return lowest(keys, (key) => scatter(key.fingerprint + session));
  return keys[state.turn(provider) % keys.length];
}

/** Ranks resting keys: one worth waiting for, then a dead one that is due a trial, then the rest. */
function usableAt(situation: Situation, target: Target, key: Key): number {
  const { now, state, call, waitedMs } = situation;
  const rest = state.rest(target, key, now) as Rest;
  if (!killsKey(rest.reason)) return rest.until;
  const patienceEnds = now + call.route.retry.patienceMs - waitedMs;
  return nextTrial(situation, rest) <= now ? patienceEnds + 1 : Number.POSITIVE_INFINITY;
}

function nextTrial({ state }: Situation, rest: Rest): number {
  return Math.max(rest.at, state.deadKeyTriedAt(rest)) + DEAD_KEY_RETRY_MS;
}

function restAfter({ state, now }: Situation, { target, key, startedAt }: Attempt, failure: Failure): Rest {
  const { reason, retryAfterMs } = failure;
  const coversAllModels = reason === 'auth' || reason === 'billing';
  const id = restId(target.provider, key, coversAllModels ? undefined : target.model);
  const earlier = state.fact('rest', id);
  const rest = (ms: number, strikes = 0): Rest => {
    return { kind: 'rest', id, reason, at: now, until: now + ms, strikes, epoch: earlier?.epoch ?? 0 };
  };
  if (reason !== 'rate_limit') return rest(reason === 'billing' ? HOUR_MS : 5 * MINUTE_MS);
  if (retryAfterMs) return rest(Math.min(Math.ceil(retryAfterMs), HOUR_MS));
  // Calls that were in flight together hit the same limit, and make one strike.
  const strikes = Math.max(1, (earlier?.strikes ?? 0) + (earlier && startedAt < earlier.until ? 0 : 1));
  return rest(Math.min(1000 * 2 ** (strikes - 1), MINUTE_MS), strikes);
}

function lowest<T>(items: readonly T[], score: (item: T) => number): T {
  return items.reduce((best, item) => (score(item) < score(best) ? item : best));
}
