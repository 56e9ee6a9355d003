// Copies the engine's records field by field, so that a field which the engine gains stays private.
import type * as Engine from '../../core/index.js';
import { type Cost, costOfAttempt, costOfRequest } from '../request-cost.js';
import { callerIdOf, upstreamIdOf } from '../request-history.js';
import type { Attempt, Call, Named, Refusal, Report, Target, Usage } from './types.js';

export const named = ({ name }: Named): Named => ({ name });

export const plainRefusal = ({ status, code }: Engine.ErrorResponse): Refusal => ({ status, code });

const plainTarget = ({ id, provider, model }: Engine.Target): Target => ({
  id,
  provider: named(provider),
  model,
});

const plainCost = (cost: Cost | undefined): Cost | undefined =>
  cost && { ...cost, unpriced: [...cost.unpriced] };

function plainUsage({ prompt, completion, cached, cacheWrite, reasoning, estimated }: Engine.Usage): Usage {
  return { prompt, completion, cached, cacheWrite, reasoning, estimated };
}

export function plainCall(call: Engine.Call): Call {
  return {
    id: call.id,
    callerRequestId: callerIdOf(call.headers) ?? undefined,
    endpoint: named(call.endpoint),
    route: named(call.route),
    client: named(call.client),
    stream: call.stream,
    session: call.session,
    user: call.user,
    startedAt: call.startedAt,
    isChild: call.parent !== undefined,
  };
}

export function plainAttempt(attempt: Engine.Attempt): Attempt {
  const { failure, usage, startedAt } = attempt;
  return {
    target: plainTarget(attempt.target),
    key: { fingerprint: attempt.key.fingerprint },
    result: attempt.result ?? 'cancelled',
    failure: failure && { reason: failure.reason, status: failure.status },
    upstreamId: upstreamIdOf(attempt) ?? undefined,
    rescue: attempt.rescue,
    startedAt,
    committedAt: attempt.committedAt,
    endedAt: attempt.endedAt ?? startedAt,
    usage: usage && plainUsage(usage),
    cost: plainCost(costOfAttempt(attempt)),
  };
}

export function plainReport(record: Engine.EndedRequest): Report {
  const { serving, refusal } = record;
  return {
    call: plainCall(record.call),
    outcome: record.outcome,
    refusal: refusal && plainRefusal(refusal),
    finish: record.finish,
    cache: record.cache,
    endedAt: record.endedAt,
    attempts: record.attempts.map(plainAttempt),
    serving: serving && plainAttempt(serving),
    fallbacks: record.fallbacks.map(({ from, to, reason }) => ({
      from: plainTarget(from),
      to: plainTarget(to),
      reason,
    })),
    rescues: [...record.rescues],
    children: record.children.map(plainReport),
    cost: plainCost(costOfRequest(record)),
  };
}

/** An error's message and properties may quote a request, as those of `JSON.parse` do, so only its place is kept. */
export function plainError(cause: unknown): Error {
  const error = new Error('The proxy failed. Its log says why.');
  const { name = 'Error', message = '', stack = '' } = cause instanceof Error ? cause : {};
  const start = stack.indexOf(message);
  const frames = start < 0 ? null : stack.slice(start + message.length).match(/^ +at .*$/gm);
  return Object.assign(error, { name, stack: [`${name}: ${error.message}`, ...(frames ?? [])].join('\n') });
}
