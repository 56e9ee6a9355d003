// Batches are written as SQL text, because only that runs off the event loop in this driver. It is also
// cheaper than binding, once the values that rows share are said a single time.
import { estimatedUsage, type Usage } from '../../../core/index.js';
import type { Spent } from '../account.js';
import { literal, literalOrNull } from './sql.js';
import { addTo, asRowsOf, keyIn, SUMMARIES, USER_TOTALS } from './summaries.js';

export type Purpose = 'answer' | 'recovery';

/** One object for all the rows that share it. */
export interface Source {
  readonly client: string;
  readonly route: string;
  readonly provider: string;
  readonly model: string;
}

/** Finds a row again. */
export interface RowName {
  readonly request: string;
  readonly source: Source;
}

/** One attempt. */
export interface Row extends RowName {
  readonly at: number;
  readonly session: string | undefined;
  readonly user: string | undefined;
  readonly key: string;
  readonly result: string;
  readonly purpose: Purpose;
  readonly usage: Usage | undefined;
  /** Undefined where the model has no price. */
  readonly usd: number | undefined;
  /** It is the one attempt that stands for its request. */
  counted: boolean;
}

const NOT_BILLED = estimatedUsage(0, 0);

/** Inserts the rows, and adds them to the summaries. */
export function insertRows(rows: readonly Row[]): string[] {
  if (rows.length === 0) return [];
  // New rows are numbered on from the highest.
  const newest = `rowid > (SELECT max(rowid) FROM attempts) - ${rows.length}`;
  const users = insertUsers(rows);
  const summaries = SUMMARIES.filter((each) => each !== USER_TOTALS || users.length > 0);
  return [
    ...alike(rows).map(insertAlike),
    ...users,
    ...summaries.map((each) => addTo(each, asRowsOf(each, newest))),
  ];
}

/** A request's row begins here if it has a user, since its attempts are summed before it ends. */
function insertUsers(rows: readonly Row[]): string[] {
  const values = rows.flatMap(({ request, at, user }) =>
    user ? `(${literal(request)},${at},${literal(user)})` : [],
  );
  return values.length > 0
    ? [
        `INSERT INTO requests (request, at, user) VALUES ${values} ON CONFLICT DO UPDATE SET user = excluded.user`,
      ]
    : [];
}

function alike(rows: readonly Row[]): Row[][] {
  const bySource = new Map<Source, Row[][]>();
  for (const row of rows) {
    const groups = bySource.get(row.source);
    const group = groups?.find((each) => endedAlike(each[0] as Row, row));
    if (group) group.push(row);
    else bySource.set(row.source, [...(groups ?? []), [row]]);
  }
  return [...bySource.values()].flat();
}

function endedAlike(a: Row, b: Row): boolean {
  return (
    a.key === b.key &&
    a.result === b.result &&
    a.purpose === b.purpose &&
    a.usage?.estimated === b.usage?.estimated
  );
}

function insertAlike(rows: readonly Row[]): string {
  const { source, key, result, purpose, usage } = rows[0] as Row;
  const shared = [source.client, source.route, source.provider, source.model, key, result, purpose];
  return `INSERT INTO attempts SELECT *, ${shared.map(literal)}, ${usage?.estimated ? 1 : 0}
    FROM (VALUES ${rows.map(ownValues)})`;
}

function ownValues({ at, request, session, counted, usage = NOT_BILLED, usd }: Row): string {
  const tokens = `${usage.prompt},${usage.completion},${usage.cached},${usage.cacheWrite},${usage.reasoning}`;
  return `(${at},${literal(request)},${literalOrNull(session)},${+counted},${tokens},${usd ?? null})`;
}

/** Makes a row that is written already stand for its request. */
export function countRow({ request, source }: RowName): string[] {
  const row = `rowid = (SELECT max(rowid) FROM attempts WHERE request = ${literal(request)}
    AND provider = ${literal(source.provider)} AND model = ${literal(source.model)})`;
  return [
    `UPDATE attempts SET counted = 1 WHERE ${row}`,
    ...SUMMARIES.map(
      (summary) => `UPDATE ${summary.table} SET requests = requests + 1
        WHERE (start, ${summary.columns}) = (SELECT ${keyIn(summary)} FROM attempts WHERE ${row})`,
    ),
  ];
}

/** A total never falls, since another process may save what it last knew of this run. */
export function saveSpent({ day, client, run, usd }: Spent): string {
  return `INSERT INTO run_totals VALUES (${day}, ${literal(client)}, ${literal(run)}, ${usd})
    ON CONFLICT DO UPDATE SET usd = max(usd, excluded.usd)`;
}
