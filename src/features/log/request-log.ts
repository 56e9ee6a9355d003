import {
  type Attempt,
  allAttempts,
  type Fact,
  headerOf,
  isMisfit,
  isMistake,
  type Report,
} from '../../core/index.js';
import type { Feature, FeatureHost } from '../feature.js';

/** One line for each request, and one when a key or a breaker changes. No prompt, no key. */
export function requestLog({ log, state }: FeatureHost): Feature {
  state.onFact((fact, previous, origin) => {
    const news = origin === 'here' ? newsOf(fact, previous) : undefined;
    if (news) log.warn(news.fields, news.message);
  });
  return {
    observer: {
      requestEnded: (report) => log.info(lineOf(report), 'request'),
      turnedAway(id, { status, code }) {
        log.info({ id, outcome: status < 500 ? 'client_error' : 'failed', status, error: code }, 'request');
      },
      crashed: (err) => log.error({ err }, 'internal error'),
    },
  };
}

function lineOf({ call, attempts, children, rescues, outcome, refusal: error, endedAt, cache }: Report) {
  return {
    id: call.id,
    route: call.route.name,
    client: call.client.key ? call.client.name : undefined,
    caller_request_id: headerOf(call.headers, 'x-request-id')?.slice(0, 128),
    stream: call.stream || undefined,
    outcome,
    status: error?.status,
    error: error?.code,
    ms: endedAt - call.startedAt,
    cache,
    rescues: rescues.length > 0 ? rescues : undefined,
    attempts: attempts.map(attemptOf),
    consulted: children.length > 0 ? children.flatMap(allAttempts).map(attemptOf) : undefined,
  };
}

function attemptOf(attempt: Attempt) {
  const { target, key, result, failure, startedAt, endedAt = startedAt } = attempt;
  // A provider's own words can quote the prompt, so only our findings are logged.
  const isOurs = failure && failure.status === undefined && !isMistake(result) && !isMisfit(result);
  return {
    target: target.id,
    key: key.fingerprint,
    result,
    ms: endedAt - startedAt,
    status: failure?.status,
    detail: isOurs ? failure.message : undefined,
    injected: failure?.injected,
    probe: attempt.probe || undefined,
    rescue: attempt.rescue,
    compression: attempt.compression,
  };
}

function newsOf(fact: Fact, previous: Fact | undefined) {
  const seconds = Math.round((fact.until - fact.at) / 1000);
  if (fact.kind === 'breaker') {
    const fields = { breaker: fact.id, ...(fact.open && { reason: fact.reason, cooldown_s: seconds }) };
    return { fields, message: fact.open ? 'breaker opened' : 'breaker closed' };
  }
  const wasCooling = previous !== undefined && previous.until > fact.at;
  if (fact.kind !== 'cooldown' || fact.reason === 'rate_limit' || wasCooling === fact.until > fact.at)
    return undefined;
  if (wasCooling) return { fields: { key: fact.id }, message: 'key works again' };
  return { fields: { key: fact.id, reason: fact.reason, rest_s: seconds }, message: 'key refused' };
}
