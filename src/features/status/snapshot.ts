import type { FeatureHost } from '../feature.js';
import { chainsOf } from './chains.js';
import { providersOf } from './keys.js';
import type { StatusObserver } from './observer.js';
import { problemsOf } from './problems.js';
import type { Problem, Snapshot, Traffic } from './shape.js';
import { iso } from './text.js';
import { lastMinute, trafficOf } from './traffic.js';

const FAILING_BELOW = 0.95;
const MINUTE_MS = 60_000;

export function snapshotOf(host: FeatureHost, observer: StatusObserver): Snapshot {
  const now = host.clock();
  const moment = { config: host.config, state: host.state, lastErrors: observer.lastErrors, now };
  const history = observer.traffic.steps(now);
  const traffic = lastMinute(history);
  const routes = chainsOf(moment);
  const providers = providersOf(moment);
  const problems = problemsOf(routes, providers, now - observer.shedAt < MINUTE_MS);
  return {
    ...verdictOn(traffic, problems, host.isDraining),
    now: iso(now),
    started_at: iso(observer.startedAt),
    in_flight: host.inFlight,
    buffered_bytes: host.buffered,
    last_minute: traffic,
    last_15_minutes: trafficOf(history),
    problems,
    routes,
    providers,
    requests: observer.requests,
    panels: host.panels(),
    history,
  };
}

function verdictOn(
  { success_rate: rate, failed, saved }: Traffic,
  problems: readonly Problem[],
  isDraining: boolean,
): Pick<Snapshot, 'status' | 'summary'> {
  if (isDraining) return { status: 'draining', summary: 'The proxy is shutting down' };
  if (rate !== null && rate < FAILING_BELOW) return { status: 'failing', summary: 'Requests are failing' };
  if (problems.some(({ level }) => level === 'bad'))
    return { status: 'failing', summary: 'Some requests have nowhere to go' };
  if (failed > 0) return { status: 'degraded', summary: 'Most requests are being served' };
  if (rate === null) {
    return problems.length > 0
      ? { status: 'degraded', summary: 'Ready to serve, despite faults' }
      : { status: 'ok', summary: 'Ready to serve' };
  }
  return problems.length > 0 || saved > 0
    ? { status: 'degraded', summary: 'Users are being served, despite faults' }
    : { status: 'ok', summary: 'Users are being served' };
}
