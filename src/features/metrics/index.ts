import { Readable } from 'node:stream';
import {
  type Attempt,
  type Breaker,
  type Call,
  type EndedRequest,
  type ErrorResponse,
  outcomeOf,
  wasSaved,
} from '../../core/index.js';
import type { Feature, FeatureHost } from '../feature.js';
import { findTarget } from '../health/patterns.js';
import { primariesOf } from '../health/routes.js';
import { wasAbandoned } from '../request-history.js';
import { checkAdmin } from '../status/guard.js';
import { registerGauges } from './gauges.js';
import { instruments } from './instruments.js';
import { registerProcess } from './process.js';
import { scrape } from './scrape.js';
import { Series, SHEDDING_CODES, TOKEN_KINDS } from './series.js';

const hasCommitted = ({ committedAt }: Attempt) => committedAt !== undefined;

// A call that the cache merged with another has no attempts of its own, but it was tried.
const wasTurnedAway = ({ attempts, cache }: EndedRequest, { code }: ErrorResponse) =>
  SHEDDING_CODES.includes(code) || (attempts.length === 0 && cache === undefined);

/** Counts what the engine does. docs/metrics.md lists every series. */
export function metrics(host: FeatureHost): Feature {
  const all = instruments(host.registry);
  const series = new Series(all);
  series.startAtZero(host.config);
  registerGauges(host);
  registerProcess(host.registry);

  function attemptEnded({ route, stream }: Call, attempt: Attempt): void {
    const { result = 'cancelled', usage, startedAt, committedAt, endedAt = startedAt } = attempt;
    const ofTarget = series.ofTarget(route, attempt.target);
    ofTarget.results[result].inc();
    if (result === 'ok') ofTarget.duration.observe((endedAt - startedAt) / 1000);
    else if (attempt.failure?.injected) all.injected(...ofTarget.labels, result).inc();
    if (stream && committedAt !== undefined) ofTarget.firstToken.observe((committedAt - startedAt) / 1000);
    if (!usage) return;
    // Most kinds of token are 0 in most answers, and prom-client looks a series up even to add nothing.
    for (const kind of TOKEN_KINDS) if (usage[kind] > 0) ofTarget.tokens[kind].inc(usage[kind]);
  }

  function requestEnded(report: EndedRequest): void {
    const { call, attempts, refusal: error } = report;
    const { route, startedAt } = call;
    const ofRoute = series.ofRoute(route);
    ofRoute.outcomes[report.outcome].inc();
    ofRoute.duration.observe((report.endedAt - startedAt) / 1000);
    series.ofEndpoint(call.endpoint.name)[report.outcome].inc();
    if (wasAbandoned(report)) ofRoute.abandoned.inc();
    if (wasSaved(report)) ofRoute.saved.inc();
    if (error && wasTurnedAway(report, error)) all.turnedAway(error.code).inc();
    for (const rescue of report.rescues) ofRoute.rescues[rescue].inc();
    for (const { from, to, reason } of report.fallbacks) series.ofFallback(route, from, to, reason).inc();

    const firstTokenAt = call.stream ? attempts.find(hasCommitted)?.committedAt : undefined;
    if (firstTokenAt !== undefined) ofRoute.firstToken.observe((firstTokenAt - startedAt) / 1000);
    const shrunk = route.compression && attempts.findLast((attempt) => attempt.compression)?.compression;
    if (shrunk) all.compression(route.name).observe(shrunk.after / shrunk.before);
  }

  function breakerMoved(breaker: Breaker, isOurs: boolean): void {
    const found = findTarget(host.config, breaker.id);
    if (!found) return;
    const { route, target } = found;
    // One replica closes a breaker, so closes sum. All of them lose a primary, so losses do not.
    if (!breaker.open) return void (isOurs && series.ofTarget(route, target).breakerCloses.inc());
    const { targets, is_off_primary } = host.health.route(route);
    if (is_off_primary && primariesOf(targets).some(({ id }) => id === target.id))
      series.ofRoute(route).primaryLosses.inc();
  }

  host.state.onFact((fact, previous, origin) => {
    const wasOpen = previous?.kind === 'breaker' && previous.open;
    if (fact.kind === 'breaker' && fact.open !== wasOpen) breakerMoved(fact, origin === 'here');
  });

  return {
    observer: {
      attemptEnded,
      requestEnded,
      turnedAway(_id, error) {
        all.requests('none', outcomeOf(error)).inc();
        all.turnedAway(error.code).inc();
      },
      leftQueue: (provider, waitedMs) => all.queueWait(provider.name).observe(waitedMs / 1000),
      crashed: () => all.internalErrors().inc(),
    },
    routes(app) {
      const headers = { 'content-type': host.registry.contentType };
      app.get('/metrics', async (c) => {
        const { config, workers } = host;
        const registry = workers ? await workers.metrics() : host.registry;
        const isAdmin = config.adminKey !== undefined && !checkAdmin(config, c.env.incoming.headers);
        const text = scrape(registry, config.requiresKey && !isAdmin);
        return c.body(Readable.toWeb(Readable.from(text)), 200, headers);
      });
    },
    reloaded: () => series.startAtZero(host.config),
  };
}
