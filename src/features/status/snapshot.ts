import { VERSION } from '../../version.js';
import type { FeatureHost } from '../feature.js';
import { maintenanceOf } from './maintenance.js';
import { ABANDONED_FROM } from './problems/callers.js';
import { problemsOf } from './problems/index.js';
import type { Problem, RouteStatus, Snapshot, Traffic } from './shape.js';
import { iso } from './text.js';
import { lastMinute, trafficOf } from './traffic.js';
import type { View } from './view.js';

const FAILING_BELOW = 0.95;
const MAX_PROBLEMS = 100;

export function snapshotOf(host: FeatureHost, view: View, now: number): Snapshot {
  const { named, history, isConnected } = view;
  const traffic = lastMinute(history);
  const direct = view.direct.filter(
    ({ passed_through, waiting }) => passed_through.length + waiting.length > 0,
  );
  const maintenance = maintenanceOf(host, now);
  const problems = problemsOf({ ...view, direct }, maintenance, now);
  return {
    ...verdictOn(traffic, problems, host.isDraining, view.staleAnswers > 0),
    now: iso(now),
    started_at: iso(view.startedAt),
    version: VERSION,
    config_hash: host.config.hash,
    redis: isConnected === undefined ? null : isConnected ? 'up' : 'away',
    in_flight: view.inFlight,
    buffered_bytes: view.buffered,
    cost: view.cost ?? null,
    last_minute: traffic,
    last_15_minutes: trafficOf(history),
    problems: problems.slice(0, MAX_PROBLEMS),
    problems_omitted: Math.max(0, problems.length - MAX_PROBLEMS),
    routes: direct.length > 0 ? [...named, asOneRoute(direct)] : named,
    maintenance,
    providers: view.providers,
    panels: view.panels,
    requests: view.requests,
    history,
  };
}

/** Requests for `provider/model` are shown as one route with no targets, whichever providers they name. */
function asOneRoute(direct: readonly RouteStatus[]): RouteStatus {
  const models = direct.flatMap(({ passed_through }) => passed_through);
  return {
    ...(direct[0] as RouteStatus),
    serving: models.filter(({ is_serving }) => is_serving).map(({ id }) => id),
    targets: [],
    passed_through: models,
    is_off_primary: direct.some(({ is_off_primary }) => is_off_primary),
    waiting: direct.flatMap(({ waiting }) => waiting),
  };
}

function verdictOn(
  { success, failed, saved, abandoned }: Traffic,
  problems: readonly Problem[],
  isDraining: boolean,
  hasServedStale: boolean,
): Pick<Snapshot, 'status' | 'summary'> {
  if (isDraining) return { status: 'draining', summary: 'The proxy is shutting down' };
  const lost = failed + (abandoned >= ABANDONED_FROM ? abandoned : 0);
  if (success < FAILING_BELOW * (success + lost)) {
    const summary = failed >= lost / 2 ? 'Requests are failing' : 'Callers are giving up unanswered';
    return { status: 'failing', summary };
  }
  const [worst] = problems;
  if (worst?.id === 'stalled') return { status: 'failing', summary: 'Callers are waiting unanswered' };
  if (worst?.level === 'bad') {
    const isCovered = hasServedStale && failed === 0;
    const summary = isCovered
      ? 'Callers are getting old answers from the cache'
      : 'Some requests have nowhere to go';
    return { status: 'failing', summary };
  }
  if (problems.some(({ id }) => id === 'waiting'))
    return { status: 'degraded', summary: 'Some callers are waiting unanswered' };
  if (success === 0) {
    return worst || abandoned > 0
      ? { status: 'degraded', summary: 'Ready to serve, despite faults' }
      : { status: 'ok', summary: 'Ready to serve' };
  }
  if (failed + abandoned > 0) return { status: 'degraded', summary: 'Most requests are being served' };
  return worst || saved > 0
    ? { status: 'degraded', summary: 'Users are being served, despite faults' }
    : { status: 'ok', summary: 'Users are being served' };
}
