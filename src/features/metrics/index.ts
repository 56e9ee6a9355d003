import { Readable } from 'node:stream';
import {
  type Attempt,
  type Breaker,
  type Call,
  type ErrorResponse,
  outcomeOf,
  type Report,
  type Target,
  wasSaved,
} from '../../core/index.js';
import type { Feature, FeatureHost } from '../feature.js';
import { wasAbandoned } from '../request-history.js';
import { registerGauges } from './gauges.js';
import { instruments } from './instruments.js';
import { registerProcess } from './process.js';
import { openBreakers, ownerOf, primariesOf, servedRoutes } from './route-health.js';
import { scrape } from './scrape.js';
import { Series, SHEDDING_CODES } from './series.js';

const hasCommitted = ({ committedAt }: Attempt) => committedAt !== undefined;

// A call that the cache merged with another has no attempts of its own, but it was tried.
const wasTurnedAway = ({ attempts, cache }: Report, { code }: ErrorResponse) =>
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
    const cells = series.ofTarget(route, attempt.target);
    cells.results[result].value++;
    if (result === 'ok') cells.duration.observe((endedAt - startedAt) / 1000);
    else if (attempt.failure?.injected) all.injected.cell(...cells.labels, result).value++;
    if (stream && committedAt !== undefined) cells.firstToken.observe((committedAt - startedAt) / 1000);
    if (!usage) return;
    cells.prompt.value += usage.prompt;
    cells.completion.value += usage.completion;
    cells.cached.value += usage.cached;
    cells.cacheWrite.value += usage.cacheWrite;
    cells.reasoning.value += usage.reasoning;
  }

  function requestEnded(report: Report): void {
    const { call, attempts, refusal: error } = report;
    const { route, startedAt } = call;
    const cells = series.ofRoute(route);
    cells.outcomes[report.outcome].value++;
    cells.duration.observe((report.endedAt - startedAt) / 1000);
    series.ofEndpoint(call.endpoint.name)[report.outcome].value++;
    if (wasAbandoned(report)) cells.abandoned.value++;
    if (wasSaved(report)) cells.saved.value++;
    if (error && wasTurnedAway(report, error)) all.turnedAway.cell(error.code).value++;
    for (const rescue of report.rescues) cells.rescues[rescue].value++;
    if (report.guessedSeams) all.seamGuesses.cell(route.name).value += report.guessedSeams;
    for (const { from, to, reason } of report.fallbacks) series.ofFallback(route, from, to, reason).value++;

    const firstTokenAt = call.stream ? attempts.find(hasCommitted)?.committedAt : undefined;
    if (firstTokenAt !== undefined) cells.firstToken.observe((firstTokenAt - startedAt) / 1000);
    const shrunk = route.compression && attempts.findLast((attempt) => attempt.compression)?.compression;
    if (shrunk) all.compression.cell(route.name).observe(shrunk.after / shrunk.before);
  }

  function breakerMoved(breaker: Breaker, isOurs: boolean): void {
    for (const route of servedRoutes(host.config)) {
      const target = ownerOf(route, breaker);
      if (!target) continue;
      const now = host.clock();
      const primaries = primariesOf(host.state, route, now);
      const isOut = (other: Target) => openBreakers(host.state, route, other, now).length > 0;
      // One replica closes a breaker, so closes sum. All of them lose a primary, so losses do not.
      if (!breaker.open && isOurs) series.ofTarget(route, target).breakerCloses.value++;
      if (breaker.open && primaries.includes(target) && primaries.every(isOut))
        series.ofRoute(route).primaryLosses.value++;
    }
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
        all.requests.cell('none', outcomeOf(error)).value++;
        all.turnedAway.cell(error.code).value++;
      },
      leftQueue: (provider, waitedMs) => all.queueWait.cell(provider.name).observe(waitedMs / 1000),
      crashed: () => void all.internalErrors.cell().value++,
    },
    routes(app) {
      const headers = { 'content-type': host.registry.contentType };
      app.get('/metrics', (c) => c.body(Readable.toWeb(Readable.from(scrape(host.registry))), 200, headers));
    },
    reloaded: () => series.startAtZero(host.config),
  };
}
