import {
  type Attempt,
  attemptsOn,
  blamesKey,
  callerId,
  cooldownId,
  type Failure,
  type Key,
  type KeyCooldown,
  killsKey,
  type Learner,
  type PolicyContext,
  type Reach,
  reaches,
  type Selector,
  scatter,
  type Target,
} from '../../src/core/index.js';
import { keySubject, mayBeKeysFault, ownStreak, verdictOn, widened } from '../evidence/rule.js';

const MINUTE_MS = 60_000;
const HOUR_MS = 60 * MINUTE_MS;
const DEAD_KEY_MS = 5 * MINUTE_MS;
const DEAD_KEY_RETRY_MS = 5000;
/** How many different requests a key must be refused for, where the provider does not say that the key is the cause. */
const REFUSALS = 2;

/** Spreads attempts over a provider's keys, and puts a key that a failure blames on cooldown. */
export const rotateKey: Selector & Learner = {
  pickKey(context, target) {
    const { keys } = target.provider;
    if (keys.length === 1) return keys[0];
    const attempts = attemptsOn(context, target);
    const open = attempts.length === 0 ? keys : keys.filter((key) => !isRefused(attempts, key));
    if (open.length === 0) return keys[0];
    const ready = open.filter((key) => !cooldownFor(context, target, key));
    if (ready.length === 0) return lowest(open, (key) => usableAt(context, target, key));
    const blamed = attempts.filter(({ failure }) => blamesKey(failure?.reason));
    const unblamed = ready.filter((key) => !blamed.some((attempt) => attempt.key === key));
    return nextInTurn(context, target, unblamed.length > 0 ? unblamed : ready);
  },

  hold(context, target, key) {
    if (isRefused(attemptsOn(context, target), key)) return { kind: 'out', reason: 'forbidden' };
    const cooldown = cooldownFor(context, target, key);
    if (!cooldown) return undefined;
    const { reason, until } = cooldown;
    return killsKey(reason)
      ? { kind: 'last-resort', reason, until: nextTrial(context, cooldown) }
      : { kind: 'cooldown', reason, until };
  },

  started({ state, now }, { target, key }) {
    const cooldown = state.cooldown(target, key, now);
    if (cooldown && !cooldown.onlyCaller) return { kind: 'dead-key-tried', id: cooldown.id, at: now };
    return target.provider.keys.length > 1 ? { kind: 'turn', provider: target.provider.name } : undefined;
  },

  committed(context, attempt) {
    const lifted = liftedBy(context, attempt);
    if (context.attempts.length === 1) return lifted;
    // This key took what another was refused for, so one refusal is enough.
    const proven = attemptsOn(context, attempt.target)
      .filter(({ key, failure }) => key !== attempt.key && mayBeKeysFault(failure))
      .map((refused) =>
        refusedFor(context, refused, verdictOn(context, refused.target, keySubject(refused), 1)),
      );
    return [lifted, ...proven].filter((cooldown) => cooldown !== undefined);
  },

  ended(context, attempt) {
    const { failure, target, key } = attempt;
    // `callersKey` cools a caller's own credential, for that caller alone.
    if (!failure || !blamesKey(failure.reason) || key.caller) return undefined;
    if (!mayBeKeysFault(failure)) return cooldownAfter(context, attempt, failure);
    const earlier = context.state.cooldown(target, key, context.now);
    if (earlier?.reason !== 'forbidden')
      return refusedFor(context, attempt, verdictOn(context, target, keySubject(attempt), REFUSALS));
    return refusedFor(context, attempt, reaches(earlier, context.call) ? earlier : widened(context, earlier));
  },
};

/** The key has been refused for this request. Whichever is at fault, the two are not tried together again. */
const isRefused = (attempts: readonly Attempt[], key: Key) =>
  attempts.some((attempt) => attempt.key === key && mayBeKeysFault(attempt.failure));

/** The cooldown that keeps this request off a key: a shared one that reaches it, or else its caller's own. */
function cooldownFor(context: PolicyContext, target: Target, key: Key): KeyCooldown | undefined {
  const { state, call, now } = context;
  const shared = state.cooldown(target, key, now);
  if (shared && reaches(shared, call)) return shared;
  const id = keySubject({ target, key });
  const streak = ownStreak(context, id);
  if (!streak || streak.count < REFUSALS || now >= streak.at + DEAD_KEY_MS) return undefined;
  const { reason, at } = streak;
  return {
    kind: 'cooldown',
    id,
    reason,
    at,
    until: at + DEAD_KEY_MS,
    strikes: 0,
    epoch: 0,
    onlyCaller: callerId(call),
  };
}

/** A success proves a dead key mended, and ends a run of rate limits. */
function liftedBy({ state, now }: PolicyContext, attempt: Attempt): KeyCooldown | undefined {
  const cooldown =
    state.cooldown(attempt.target, attempt.key, now) ?? state.fact('cooldown', keySubject(attempt));
  if (!cooldown || attempt.startedAt < cooldown.at) return undefined;
  const isDisproved = cooldown.until > now ? killsKey(cooldown.reason) : cooldown.strikes > 0;
  return isDisproved
    ? { ...cooldown, at: now, until: now, strikes: 0, epoch: cooldown.epoch + 1 }
    : undefined;
}

/** The cooldown of a key whose refusals have been judged to be its own, if they have. */
function refusedFor(
  context: PolicyContext,
  attempt: Attempt,
  reach: Reach | undefined,
): KeyCooldown | undefined {
  if (!reach) return undefined;
  const { onlyCaller, onlyRequest } = reach;
  // A key has one cooldown for a model, and one caller's must not replace everyone's.
  const earlier = context.state.cooldown(attempt.target, attempt.key, context.now);
  if (onlyCaller && earlier && !earlier.onlyCaller) return undefined;
  return { ...cooldownAfter(context, attempt, attempt.failure as Failure), onlyCaller, onlyRequest };
}

function nextInTurn(
  { call: { session }, state, whereabouts }: PolicyContext,
  { provider }: Target,
  keys: Key[],
) {
  // A conversation's prompt is cached under the key that served its last turn.
  const last = whereabouts && keys.find(({ fingerprint }) => fingerprint === whereabouts.key);
  if (last) return last;
  if (provider.keyOrder === 'in_order') return keys[0];
  // A session ranks the keys for itself, so that every replica gives it the same one.
  if (session !== undefined) return lowest(keys, (key) => scatter(key.fingerprint + session));
  return keys[state.turn(provider) % keys.length];
}

/** Ranks keys on cooldown: one worth waiting for, then a dead one that is due a trial, then the others. */
function usableAt(context: PolicyContext, target: Target, key: Key): number {
  const { now, call, waitedMs } = context;
  const cooldown = cooldownFor(context, target, key) as KeyCooldown;
  if (!killsKey(cooldown.reason)) return cooldown.until;
  const patienceEnds = now + call.route.retry.patienceMs - waitedMs;
  return nextTrial(context, cooldown) <= now ? patienceEnds + 1 : Number.POSITIVE_INFINITY;
}

function nextTrial({ state }: PolicyContext, cooldown: KeyCooldown): number {
  // The caller's own requests may have been the cause, so the next is never turned away untried.
  if (cooldown.onlyCaller) return 0;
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
  // What held back only one caller gives way, even if it would have lasted longer.
  const epoch = (earlier?.epoch ?? 0) + (earlier?.onlyCaller ? 1 : 0);
  const cooldown = (ms: number, strikes = 0): KeyCooldown => {
    return { kind: 'cooldown', id, reason, at: now, until: now + ms, strikes, epoch };
  };
  if (reason !== 'rate_limit') return cooldown(reason === 'billing' ? HOUR_MS : DEAD_KEY_MS);
  if (retryAfterMs) return cooldown(Math.min(Math.ceil(retryAfterMs), HOUR_MS));
  // Attempts that were in flight together hit the same limit, and make one strike.
  const strikes = Math.max(1, (earlier?.strikes ?? 0) + (earlier && startedAt < earlier.until ? 0 : 1));
  return cooldown(Math.min(1000 * 2 ** (strikes - 1), MINUTE_MS), strikes);
}

function lowest<T>(items: readonly T[], score: (item: T) => number): T {
  return items.reduce((best, item) => (score(item) < score(best) ? item : best));
}
