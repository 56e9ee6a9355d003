// What `why` asks of the ledgers: one request, the latest request, or a session.
import { ConfigError } from '../../../config/problems.js';
import { printable } from '../../../core/printable.js';
import { type Cost, sumCosts } from '../../request-cost.js';
import type { RequestHistory } from '../../request-history.js';
import { type CostRow, costIn, findRequest } from '../ledger/requests.js';
import { literal } from '../ledger/sql.js';
import type { LedgerSet, Member } from './ledger-set.js';

const MAX_TROUBLED = 5;
// Turns that merely stayed on a fallback would crowd out the one that moved there.
const ONLY_STAYED = `json_extract(history, '$.stayed') IS 1
  AND json_array_length(history, '$.rescues') + json_array_length(history, '$.skipped') = 0`;
// A request is stored with a history only if something more than one plain answer happened.
const IS_TROUBLED = `((history IS NOT NULL AND NOT (${ONLY_STAYED}))
  OR request IN (SELECT request FROM attempts a WHERE a.request = requests.request AND result <> 'ok'))`;

export interface SessionHistory {
  readonly session: string;
  readonly requests: number;
  /** How many requests were answered in spite of a failure. */
  readonly saved: number;
  readonly first_at: string;
  readonly last_at: string;
  /** How many requests each target answered. */
  readonly served_by: Readonly<Record<string, number>>;
  readonly cost: Cost | undefined;
  /** The latest few requests that met trouble, and the session's last request, oldest first. */
  readonly histories: readonly RequestHistory[];
}

export async function findInLedgers({ members }: LedgerSet, id: string): Promise<RequestHistory | undefined> {
  for (const { file } of members) {
    const history = await findRequest(file, id);
    if (history) return history;
  }
  return undefined;
}

export async function findLatest(ledgers: LedgerSet): Promise<RequestHistory | undefined> {
  return (await latest(ledgers, 'true', 1))[0];
}

export async function findSession(ledgers: LedgerSet, name: string): Promise<SessionHistory | undefined> {
  const session = await wholeName(ledgers, name);
  if (session === undefined) return undefined;
  const inSession = `requests.session = ${literal(session)}`;
  const spans = await fromEach<{ requests: number; first: number; last: number }>(
    ledgers,
    (counts) => `SELECT count(*) AS requests, min(at) AS first, max(at) AS last
      FROM requests WHERE ${inSession} AND ${counts} GROUP BY session`,
  );
  const targets = await fromEach<CostRow & { target: string; answered: number; saved: number }>(
    ledgers,
    (counts) => `SELECT provider || '/' || model AS target, sum(counted AND result = 'ok') AS answered,
        sum(saved) AS saved, sum(cost_usd) AS usd, max(estimated OR price_estimated) AS estimated, unpriced
      FROM requests JOIN attempts USING (request) WHERE ${inSession} AND ${counts} GROUP BY target, unpriced`,
  );
  const servedBy: Record<string, number> = {};
  for (const { target, answered } of targets)
    if (answered > 0) servedBy[target] = (servedBy[target] ?? 0) + answered;
  const histories = [
    ...(await latest(ledgers, `${inSession} AND ${IS_TROUBLED}`, MAX_TROUBLED)),
    ...(await latest(ledgers, inSession, 1)),
  ];
  return {
    session,
    requests: spans.reduce((sum, { requests }) => sum + requests, 0),
    saved: targets.reduce((sum, { saved }) => sum + saved, 0),
    first_at: new Date(Math.min(...spans.map(({ first }) => first))).toISOString(),
    last_at: new Date(Math.max(...spans.map(({ last }) => last))).toISOString(),
    served_by: servedBy,
    cost: sumCosts(targets.map(costIn)),
    histories: [...new Map(histories.map((history) => [history.id, history])).values()],
  };
}

/** `usage` ends a long name with "…", which stands for the rest of it. */
async function wholeName(ledgers: LedgerSet, name: string): Promise<string | undefined> {
  const start = literal(name.slice(0, -1));
  const matches = name.endsWith('…')
    ? `session > ${start} AND session < ${start} || char(1114111)`
    : `session = ${literal(name)}`;
  const rows = await fromEach<{ session: string }>(
    ledgers,
    (counts) => `SELECT DISTINCT session FROM requests WHERE ${matches} AND ${counts} LIMIT 2`,
  );
  if (new Set(rows.map(({ session }) => session)).size <= 1) return rows[0]?.session;
  throw new ConfigError(
    `Several sessions begin with "${printable(name)}". \`understudy usage --by session --csv\` prints their whole names.`,
  );
}

/** The histories of the last few requests that match, oldest first. */
async function latest(ledgers: LedgerSet, where: string, limit: number): Promise<RequestHistory[]> {
  const rows = await fromEach<{ request: string; at: number }>(
    ledgers,
    (counts) => `SELECT request, at FROM requests WHERE ${where} AND ${counts}
      ORDER BY at DESC, rowid DESC LIMIT ${limit}`,
  );
  const histories: RequestHistory[] = [];
  for (const { request } of rows.sort((a, b) => b.at - a.at).slice(0, limit)) {
    const history = await findInLedgers(ledgers, request);
    if (history) histories.unshift(history);
  }
  return histories;
}

/** Runs a query on every ledger. `counts` is the condition for the requests that no other ledger has. */
async function fromEach<Row>({ members }: LedgerSet, select: (counts: string) => string): Promise<Row[]> {
  const rowsOf = ({ file, from }: Member) => file.query<Row>(select(`requests.at >= ${from}`));
  return (await Promise.all(members.map(rowsOf))).flat();
}
