import type { Registry } from 'prom-client';
import { registerCounter, registerHistogram } from './register.js';

const ROUTE = ['route'];
const TARGET = ['route', 'provider', 'model'];

// The first-token alert is at 5 s and the compression alert at 0.5, so each is a bound.
const DURATIONS = [0.025, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 20, 40, 80, 160, 320, 900];
const WAITS = [0.025, 0.1, 0.25, 0.5, 1, 2, 3, 5, 10, 20, 30, 60, 120];
const SHARES = [0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1];

export type Instruments = ReturnType<typeof instruments>;

/** Every counter and histogram that the engine's events feed. */
export function instruments(registry: Registry) {
  const counter = (name: string, labelNames: string[], help: string) =>
    registerCounter(registry, { name: `${name}_total`, help, labelNames });
  const histogram = (name: string, labelNames: string[], bounds: number[], help: string) =>
    registerHistogram(registry, { name, help, labelNames }, bounds);

  return {
    requests: counter('requests', [...ROUTE, 'outcome'], "Callers' requests, by how they ended."),
    saved: counter('requests_saved', ROUTE, 'Requests that succeeded after a failure, or off their primary.'),
    abandoned: counter('requests_abandoned', ROUTE, 'Requests whose caller gave up waiting for an answer.'),
    byEndpoint: counter('endpoint_requests', ['endpoint', 'outcome'], "Callers' requests, by endpoint."),
    turnedAway: counter('requests_turned_away', ['code'], 'Requests shed, or refused untried.'),
    attempts: counter('attempts', [...TARGET, 'result'], 'Attempts at targets, by how they ended.'),
    injected: counter('injected_failures', [...TARGET, 'reason'], 'Failed attempts that a drill made up.'),
    fallbacks: counter('fallbacks', [...ROUTE, 'from', 'to', 'reason'], 'Moves to a later target.'),
    rescues: counter('rescues', [...ROUTE, 'rescue'], 'Uses of a rescue.'),
    breakerCloses: counter('restores', TARGET, 'Breakers that this process closed again.'),
    primaryLosses: counter('primary_losses', ROUTE, "Times that the primary's breaker opened."),
    tokens: counter('tokens', [...TARGET, 'kind'], 'Tokens, reported or estimated.'),
    tokenDetails: counter('token_details', [...TARGET, 'kind'], 'Cached and reasoning tokens.'),
    internalErrors: counter('internal_errors', [], 'Bugs in the proxy. The log has each one.'),

    duration: histogram('request_duration_seconds', ROUTE, DURATIONS, 'Requests, from start to end.'),
    firstToken: histogram('first_token_seconds', ROUTE, WAITS, "A caller's wait for a stream's first token."),
    attemptDuration: histogram('attempt_duration_seconds', TARGET, DURATIONS, 'Attempts that succeeded.'),
    attemptFirstToken: histogram('attempt_first_token_seconds', TARGET, WAITS, "A provider's first token."),
    queueWait: histogram('queue_wait_seconds', ['provider'], WAITS, "Waits for room in a provider's limits."),
    compression: histogram(
      'compression_ratio',
      ROUTE,
      SHARES,
      'Prompt tokens after compression over before.',
    ),
  };
}
