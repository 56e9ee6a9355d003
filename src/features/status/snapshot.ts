import { VERSION } from '../../version.js';
import type { FeatureHost } from '../feature.js';
import { chainsOf } from './chains.js';
import { providersOf } from './keys.js';
import { maintenanceOf } from './maintenance.js';
import type { StatusObserver } from './observer.js';
import { ABANDONED_FROM } from './problems/callers.js';
import { problemsOf } from './problems/index.js';
import type { Problem, Snapshot, Traffic } from './shape.js';
import { iso } from './text.js';
import { lastMinute, trafficOf } from './traffic.js';

const FAILING_BELOW = 0.95;
const MAX_PROBLEMS = 100;

export function snapshotOf(host: FeatureHost, observer: StatusObserver): Snapshot {
  const now = host.clock();
  const moment = { config: host.config, state: host.state, observer, now };
  const history = observer.traffic.steps(now);
  const traffic = lastMinute(history);
  const parts = {
    maintenance: maintenanceOf(moment),
    routes: chainsOf(moment),
    providers: providersOf(moment),
    panels: host.panels(),
  };
  const problems = problemsOf(host, moment, parts);
  return {
    ...verdictOn(traffic, problems, host.isDraining),
    now: iso(now),
    started_at: iso(observer.startedAt),
    version: VERSION,
    config_hash: host.config.hash,
    in_flight: host.inFlight,
    buffered_bytes: host.buffered,
    last_minute: traffic,
    last_15_minutes: trafficOf(history),
    problems: problems.slice(0, MAX_PROBLEMS),
    problems_omitted: Math.max(0, problems.length - MAX_PROBLEMS),
    ...parts,
    requests: observer.requests.latest(),
    history,
  };
}

function verdictOn(
  { success, failed, saved, abandoned }: Traffic,
  problems: readonly Problem[],
  isDraining: boolean,
): Pick<Snapshot, 'status' | 'summary'> {
  if (isDraining) return { status: 'draining', summary: 'The proxy is shutting down' };
  const lost = failed + (abandoned >= ABANDONED_FROM ? abandoned : 0);
  if (success < FAILING_BELOW * (success + lost)) {
    const summary = failed >= lost / 2 ? 'Requests are failing' : 'Callers are giving up unanswered';
    return { status: 'failing', summary };
  }
  const [worst] = problems;
  if (worst?.level === 'bad') {
    const summary =
      worst.id === 'stalled' ? 'Callers are waiting unanswered' : 'Some requests have nowhere to go';
    return { status: 'failing', summary };
  }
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
