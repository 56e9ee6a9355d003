import { LRUCache } from 'lru-cache';
import {
  type Allowance,
  allAttempts,
  type Call,
  type Client,
  digest,
  type EndedRequest,
  type ErrorResponse,
  userId,
} from '../../core/index.js';
import type { Serve } from '../../engine/sink.js';
import { Limiter, type RateLimits, type Reservation } from '../../state/limiter.js';
import type { Feature, FeatureHost, LimitStanding } from '../feature.js';
import { partyOf, refuse } from './refusals.js';

// OpenAI's SDKs ignore a longer `retry-after`, and try again at once.
const MAX_WAIT_MS = 60_000;
// Agents allow tens of thousands of output tokens on every turn, and reserving them all would exceed most limits.
const MAX_ANSWER_RESERVED = 1000;
// An end user who keeps sending stays among the most recent, and so is never the one to be forgotten.
const MAX_USERS = 20_000;

/** The rates of a client, or of one of its end users if `user` is set. */
interface Rate extends Allowance {
  readonly client: string;
  readonly user: string | undefined;
  readonly limiter: Limiter;
}

const hasRate = (allowance: Allowance | undefined): allowance is Allowance =>
  allowance?.rpm !== undefined || allowance?.tpm !== undefined;

/** A request that uses no tokens is not held to `tpm`. */
const limitsFor = ({ rpm, tpm }: Rate, tokens: number): RateLimits => ({
  rpm,
  tpm: tokens > 0 ? tpm : undefined,
});

/** Holds each client to its `rpm` and `tpm`, and each of its end users to those of `per_user`. */
export function clientRate({ state, clock }: FeatureHost): Feature {
  const ofClients = new Map<string, Limiter>();
  const ofUsers = new LRUCache<string, Limiter>({ max: MAX_USERS });

  function rateOf(client: Client, user?: string): Rate | undefined {
    const allowance = user === undefined ? client : client.perUser;
    if (!hasRate(allowance)) return undefined;
    const limiters = user === undefined ? ofClients : ofUsers;
    const id = user === undefined ? client.name : userId(client.name, user);
    let limiter = limiters.get(id);
    if (!limiter) {
      const name = user === undefined ? `client ${id}` : `user ${digest(id)}`;
      limiter = new Limiter(clock, state.coordinator.limit?.(name));
      limiters.set(id, limiter);
    }
    return { client: client.name, user, limiter, rpm: allowance.rpm, tpm: allowance.tpm };
  }

  const userRateOf = (client: Client, user: string | undefined) =>
    user === undefined ? undefined : rateOf(client, user);

  return {
    // A request's size is not known yet, so this refuses only a caller that has no room even for one token.
    screen(client, { billing }) {
      const tokens = billing === 'free' ? 0 : 1;
      const now = clock();
      const full = [userRateOf(client, client.subject?.user), rateOf(client)].find(
        (rate) => rate && !rate.limiter.hasRoom(limitsFor(rate, tokens), tokens, now),
      );
      return full && overLimit(full, tokens, now);
    },
    // The end user's rate comes first, so that its refused requests use up nothing of the client's.
    stage: (next) =>
      heldTo(
        ({ client, user }) => userRateOf(client, user),
        heldTo(({ client }) => rateOf(client), next),
      ),
    async limitsOf(client, user) {
      const rates = [userRateOf(client, user), client.subject ? undefined : rateOf(client)];
      return (await Promise.all(rates.map((rate) => (rate ? standingOf(rate) : [])))).flat();
    },
  };
}

function heldTo(rateOf: (call: Call) => Rate | undefined, next: Serve): Serve {
  return (call, sink) => {
    const rate = rateOf(call);
    if (!rate) return next(call, sink);
    const tokens = rate.tpm === undefined ? 0 : tokensExpected(call);
    const limits = limitsFor(rate, tokens);
    const { limiter } = rate;
    const now = call.startedAt;
    const proceed = (reservation: Reservation | undefined) => {
      if (!reservation) return refuse(call, sink, overLimit(rate, tokens, now));
      if (tokens === 0) {
        reservation.release(0);
        return next(call, sink);
      }
      return next(call, sink).then((report) => {
        reservation.release(tokensUsed(report));
        return report;
      });
    };
    const reserved = limiter.hasRoom(limits, tokens, now) ? limiter.reserve(limits, tokens, now) : undefined;
    return reserved instanceof Promise ? reserved.then(proceed) : proceed(reserved);
  };
}

/** Says which limit has no room, given the tokens that the request is counted as. */
function overLimit(rate: Rate, tokens: number, now: number): ErrorResponse {
  const { limiter, client, user } = rate;
  const { rpm, tpm } = limitsFor(rate, tokens);
  const isRpm = tpm === undefined || (rpm !== undefined && !limiter.hasRoom({ rpm }, 0, now));
  const limit = isRpm ? `${rpm} requests a minute (rpm)` : `${tpm} tokens a minute (tpm)`;
  const retryAfterMs = Math.min(MAX_WAIT_MS, Math.max(1, limiter.waitMs({ rpm, tpm }, tokens, now)));
  const { who, param } = partyOf(client, user);
  const message = `${who} is at its limit of ${limit}. Try again in ${Math.ceil(retryAfterMs / 1000)} s.`;
  return { status: 429, code: 'client_rate_limit', message, param, retryAfterMs };
}

async function standingOf({ limiter, user, rpm, tpm }: Rate): Promise<LimitStanding[]> {
  const used = await limiter.used({ rpm, tpm });
  const scope = user === undefined ? 'client' : 'user';
  const of = (unit: keyof typeof used, limit: number | undefined): LimitStanding[] =>
    limit === undefined ? [] : [{ scope, unit, per: 'minute', limit, used: used[unit] }];
  return [...of('requests', rpm), ...of('tokens', tpm)];
}

function tokensExpected({ endpoint, body }: Call): number {
  if (endpoint.billing === 'free') return 0;
  const { maxTokens = 0 } = endpoint.summary(body);
  return body.roughTokens + Math.min(Math.max(0, Math.ceil(maxTokens)), MAX_ANSWER_RESERVED);
}

const tokensUsed = (report: EndedRequest): number =>
  allAttempts(report).reduce((sum, { usage }) => sum + (usage ? usage.prompt + usage.completion : 0), 0);
