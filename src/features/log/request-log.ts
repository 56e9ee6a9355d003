import {
  type Attempt,
  allAttempts,
  type EndedRequest,
  type ErrorResponse,
  nameOfClient,
} from '../../core/index.js';
import type { Unrouted } from '../../engine/observer.js';
import type { Feature, FeatureHost } from '../feature.js';
import { costOfRequest } from '../request-cost.js';
import { callerIdOf, historyOfTurnedAway, shownMessage, upstreamIdOf } from '../request-history.js';
import { StateLog } from './state-log.js';
import { traceIds } from './trace-ids.js';

/** One line for each request, and one when a key or a target changes. No prompt, no key. */
export function requestLog(host: FeatureHost): Feature {
  const { log } = host;
  const stateLog = new StateLog(host);
  return {
    observer: {
      requestEnded(report) {
        log.info(lineOf(report), 'request');
        stateLog.requestEnded(report);
      },
      turnedAway: (id, refusal, request) => log.info(lineOfTurnedAway(id, refusal, request), 'request'),
      crashed: (err) => log.error({ err }, 'internal error'),
    },
  };
}

function lineOf(report: EndedRequest) {
  const { call, attempts, children, rescues, outcome, refusal: error, endedAt, cache } = report;
  const cost = costOfRequest(report);
  return {
    id: call.id,
    route: call.route.name,
    client: nameOfClient(call.client),
    user: call.user,
    caller_request_id: callerIdOf(call.headers) ?? undefined,
    trace_id: traceIds.get(call.headers),
    stream: call.stream || undefined,
    outcome,
    status: error?.status,
    error: error?.code,
    ms: endedAt - call.startedAt,
    cache,
    cost_usd: cost?.usd,
    cost_estimated: cost?.estimated || undefined,
    unpriced: cost?.unpriced.length ? cost.unpriced : undefined,
    rescues: rescues.length > 0 ? rescues : undefined,
    attempts: attempts.map(attemptOf),
    consulted: children.length > 0 ? children.flatMap(allAttempts).map(attemptOf) : undefined,
  };
}

function lineOfTurnedAway(id: string, refusal: ErrorResponse, request: Unrouted = {}) {
  const { client, caller_request_id, asked, outcome } = historyOfTurnedAway(id, refusal, 0, request);
  return {
    id,
    path: asked?.path ?? undefined,
    model: asked?.model ?? undefined,
    client: client ?? undefined,
    caller_request_id: caller_request_id ?? undefined,
    trace_id: request.headers && traceIds.get(request.headers),
    outcome,
    status: refusal.status,
    error: refusal.code,
  };
}

function attemptOf(attempt: Attempt) {
  const { target, key, result, failure, startedAt, endedAt = startedAt } = attempt;
  const fields = {
    target: target.id,
    key: key.fingerprint,
    result,
    ms: endedAt - startedAt,
    probe: attempt.probe || undefined,
    rescue: attempt.rescue,
    compression: attempt.compression,
  };
  if (!failure) return fields;
  return {
    ...fields,
    status: failure.status,
    upstream_id: upstreamIdOf(attempt) ?? undefined,
    [failure.status === undefined ? 'detail' : 'message']: shownMessage(attempt) ?? undefined,
    injected: failure.injected,
  };
}
