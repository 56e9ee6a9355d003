import {
  type Attempt,
  attemptsOn,
  blamesKey,
  callersKeyOf,
  cooldownId,
  dialectFor,
  type Failure,
  type KeyCooldown,
  type Learner,
  type PolicyContext,
  type Recovery,
  type Selector,
  type Unavailable,
  variantOf,
} from '../../src/core/index.js';
import { mayBeKeysFault } from '../evidence/rule.js';
import { refusalOf } from './callers-refusal.js';

const MINUTE_MS = 60_000;
const REFUSED_MS = 5 * MINUTE_MS;
/** A longer refusal is remembered by its message alone. */
const MAX_REMEMBERED_BODY = 16 * 1024;

/**
 * Sends a provider with `auth: caller` the credential that came with the request, and gives each such credential
 * cooldowns of its own. `rotateKey` holds a request back for those as it does for any key's.
 */
export const callersKey: Selector & Recovery & Learner = {
  pickKey: ({ call }, { provider }) =>
    provider.usesCallersKey ? (callersKeyOf(call) ?? provider.keys[0]) : undefined,

  hold(context, target, key) {
    if (!target.provider.usesCallersKey) return undefined;
    const { parent, endpoint } = context.call;
    if (!key.caller)
      return unable(parent ? "a request of the proxy's own" : 'a request that brings no credential for it');
    if (!endpoint.relay && !dialectFor(context, target))
      return unable("a credential from another API's client");
    return attemptsOn(context, target).some(needsNewLogin) ? { kind: 'out', reason: 'auth' } : undefined;
  },

  // Only the client can renew its login, and a fallback's answer would hide that it has to.
  onFailure({ leg, sentToClient, now }, attempt) {
    if (leg > 0 || sentToClient || !needsNewLogin(attempt)) return undefined;
    return { kind: 'give-up', error: refusalOf(attempt, now) };
  },

  started: (_context, { target, key: { caller } }) =>
    caller && { kind: 'account-tried', provider: target.provider.name, account: caller.id },

  ended(context, attempt) {
    const { target, key, failure } = attempt;
    const { call, now } = context;
    // Providers meter counts and files apart from a model's work.
    if (!key.caller || !failure || call.endpoint.kind === 'count' || call.endpoint.kind === 'account')
      return undefined;
    if (!blamesKey(failure.reason) || failure.injected || needsNewLogin(attempt) || mayBeKeysFault(failure))
      return undefined;
    const { body, ...refusal } = refusalOf(attempt, now);
    const scopes = { all: undefined, variant: variantOf(target), model: target.model };
    const { ms, strikes } = lengthOf(context, attempt, failure);
    return {
      kind: 'cooldown',
      id: cooldownId(target.provider, key, scopes[failure.spentPlan?.covers ?? 'model']),
      reason: failure.reason,
      at: now,
      until: now + ms,
      strikes,
      epoch: 0,
      ofCaller: {
        provider: target.provider.name,
        account: key.caller.id,
        client: call.client.name,
        refusal: body && body.length <= MAX_REMEMBERED_BODY ? { ...refusal, body } : refusal,
      },
    } satisfies KeyCooldown;
  },
};

const unable = (what: string): Unavailable => ({
  kind: 'out',
  reason: 'unsupported',
  lacks: `${what} (auth: caller)`,
});

const needsNewLogin = ({ key, failure }: Attempt): boolean =>
  key.caller !== undefined && !failure?.injected && (failure?.reason === 'auth' || failure?.status === 401);

/** A wait that was named is kept to, however long it is. Where none was, it doubles with each limit in a row. */
function lengthOf({ state, now }: PolicyContext, { target, key, startedAt }: Attempt, failure: Failure) {
  const { reason, retryAfterMs, spentPlan } = failure;
  if (reason !== 'rate_limit') return { ms: REFUSED_MS, strikes: 0 };
  if (retryAfterMs || spentPlan) return { ms: retryAfterMs ?? MINUTE_MS, strikes: 0 };
  const earlier = state.callersCooldowns.last(target, key);
  const before = earlier && now < earlier.until + MINUTE_MS ? earlier : { strikes: 0, until: 0 };
  // Attempts that were in flight together hit the same limit, and make one strike.
  const strikes = Math.max(1, before.strikes + (startedAt < before.until ? 0 : 1));
  return { ms: Math.min(1000 * 2 ** (strikes - 1), MINUTE_MS), strikes };
}
