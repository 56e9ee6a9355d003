// The table `requests`: whom each request was for, and how it went.
import { type EndedRequest, wasSaved } from '../../../core/index.js';
import { wallTime } from '../../../transport/clock.js';
import { type Cost, sumCosts } from '../../request-cost.js';
import { callerIdOf, historyOf, type RequestHistory, upstreamIdOf } from '../../request-history.js';
import type { LedgerFile } from './file.js';
import { literal, literalOrNull } from './sql.js';

const MAX_ATTEMPTS_READ = 100;

/** A request that has ended. */
export interface Ending {
  readonly request: string;
  readonly at: number;
  readonly session: string | undefined;
  readonly user: string | undefined;
  readonly ms: number;
  readonly stream: boolean;
  readonly callerId: string | null;
  readonly upstreamId: string | null;
  /** Most requests need no history, because their one row in `attempts` tells it all. */
  readonly history: string | undefined;
}

export function endingOf(report: EndedRequest): Ending {
  const { call, attempts, fallbacks, rescues, children, serving, outcome, endedAt } = report;
  const events = attempts.length + fallbacks.length + rescues.length + children.length;
  const isPlain = events === 1 && serving && outcome === 'success' && !wasSaved(report) && !report.stayed;
  return {
    request: call.id,
    at: Math.floor(wallTime(endedAt)),
    session: call.session,
    user: call.user,
    ms: endedAt - call.startedAt,
    stream: call.stream,
    callerId: callerIdOf(call.headers),
    upstreamId: serving ? upstreamIdOf(serving) : null,
    history: isPlain ? undefined : JSON.stringify(historyOf(report)),
  };
}

export function saveEndings(endings: readonly Ending[]): string[] {
  if (endings.length === 0) return [];
  const columns = 'at, session, user, ms, stream, caller_request_id, upstream_id, history';
  const values = endings.map(
    ({ request, at, session, user, ms, stream, callerId, upstreamId, history }) =>
      `(${literal(request)},${at},${literalOrNull(session)},${literalOrNull(user)},${ms},${+stream},${literalOrNull(callerId)},${literalOrNull(upstreamId)},${literalOrNull(history)})`,
  );
  return [
    `INSERT INTO requests (request, ${columns}) VALUES ${values}
      ON CONFLICT DO UPDATE SET (${columns}) = (${columns.replace(/\w+/g, 'excluded.$&')})`,
  ];
}

interface RequestRow {
  request: string;
  user: string | null;
  ms: number | null;
  stream: number | null;
  caller_request_id: string | null;
  upstream_id: string | null;
  history: string | null;
}

export interface CostRow {
  usd: number | null;
  estimated: number;
  unpriced: string | null;
}

export const costIn = ({ usd, estimated, unpriced }: CostRow): Cost => ({
  usd,
  estimated: Boolean(estimated),
  unpriced: unpriced?.split(',') ?? [],
});

interface AttemptRow extends CostRow {
  at: number;
  counted: number;
  client: string;
  route: string;
  target: string;
  key: string;
  result: string;
}

/** Finds a request by the proxy's id for it, or else the latest one that its caller gave this id. */
export async function findRequest(file: LedgerFile, id: string): Promise<RequestHistory | undefined> {
  const latestWith = (column: string) =>
    file.queryInBackground<RequestRow>(
      `SELECT * FROM requests WHERE ${column} = ${literal(id)} ORDER BY rowid DESC LIMIT 1`,
    );
  const request = (await latestWith('request'))[0] ?? (await latestWith('caller_request_id'))[0];
  const ownId = request?.request ?? id;
  const attempts = await file.queryInBackground<AttemptRow>(`
    SELECT at, counted, client, route, provider || '/' || model AS target, key_fingerprint AS key, result,
      cost_usd AS usd, estimated OR price_estimated AS estimated, unpriced
    FROM attempts WHERE request = ${literal(ownId)} ORDER BY at, counted, rowid LIMIT ${MAX_ATTEMPTS_READ}`);
  const history = request?.history ? JSON.parse(request.history) : historyFrom(ownId, request, attempts);
  return history && { cost: sumCosts(attempts.map(costIn)), ...history };
}

/** Rebuilds the history of a request that was stored without one. A request that is still running has none. */
function historyFrom(
  id: string,
  request: RequestRow | undefined,
  rows: AttemptRow[],
): RequestHistory | undefined {
  const last = rows.find(({ counted }) => counted);
  if (!last) return undefined;
  const ms = request?.ms ?? 0;
  const isServed = last.result === 'ok';
  const hasFailures = rows.some(({ result }) => result !== 'ok' && result !== 'cancelled');
  const unserved = last.result === 'cancelled' ? 'cancelled' : 'failed';
  return {
    id,
    caller_request_id: request?.caller_request_id ?? null,
    outcome: isServed ? (hasFailures ? 'saved' : 'success') : unserved,
    route: last.route,
    client: last.client === 'anonymous' ? null : last.client,
    user: request?.user ?? null,
    stream: Boolean(request?.stream),
    ended_at: new Date(last.at).toISOString(),
    ms,
    error: null,
    served_by: isServed ? last.target : null,
    ...{ injected: false, rescues: [], skipped: [], attempts_omitted: 0 },
    attempts: rows.map(({ target, key, result }) => ({
      ...{ target, key, result, upstream_id: request?.upstream_id ?? null, start_ms: 0, ms },
      ...{ status: null, message: null, injected: false, probe: false, rescue: null },
    })),
  };
}
