// Rows are written as SQL text, because this driver runs nothing else off the event loop. Text is also
// cheaper than bound values, since the values that many rows share appear only once.
import { estimatedUsage, type Usage } from '../../../core/index.js';
import type { Spent } from '../account.js';
import { literal, literalOrNull } from './sql.js';
import { addTo, asRowsOf, keyIn, SUMMARIES, USER_TOTALS } from './summaries.js';

export type Purpose = 'answer' | 'recovery';

/** Who asked, and which model was tried. Rows share one object, and are grouped by it. */
export interface Source {
  readonly client: string;
  readonly route: string;
  readonly provider: string;
  readonly model: string;
}

/** A request that has ended, to be counted on its last attempt from `source`. */
export interface Count {
  readonly request: string;
  readonly source: Source;
  readonly saved: boolean;
}

/** One attempt. */
export interface Row {
  readonly request: string;
  readonly source: Source;
  readonly at: number;
  readonly session: string | undefined;
  readonly user: string | undefined;
  readonly key: string;
  readonly result: string;
  readonly purpose: Purpose;
  readonly usage: Usage | undefined;
  /** Undefined where the model has no price. */
  readonly usd: number | undefined;
  readonly isPriceEstimated?: boolean;
  /** What `usd` leaves out, with commas between. */
  readonly unpriced?: string;
  /** Each request is counted on one of its attempts. */
  counted: boolean;
  /** True on the counted attempt of a request that was answered in spite of a failure. */
  saved?: boolean;
}

const OWN_COLUMNS = `at, request, session, user, counted, saved,
  prompt_tokens, completion_tokens, cached_tokens, cache_write_tokens, reasoning_tokens, cost_usd`;
const SHARED_COLUMNS =
  'client, route, provider, model, key_fingerprint, result, purpose, estimated, price_estimated, unpriced';
const NOT_BILLED = estimatedUsage(0, 0);

/** Inserts the rows, and adds them to the summaries. */
export function insertRows(rows: readonly Row[]): string[] {
  if (rows.length === 0) return [];
  // SQLite numbers new rows upwards from the highest that it has.
  const newest = `rowid > (SELECT max(rowid) FROM attempts) - ${rows.length}`;
  const hasUsers = rows.some(({ user }) => user);
  const summaries = SUMMARIES.filter((each) => each !== USER_TOTALS || hasUsers);
  return [...alike(rows).map(insertAlike), ...summaries.map((each) => addTo(each, asRowsOf(each, newest)))];
}

/** Groups the rows that have the same values in `SHARED_COLUMNS`. */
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
    a.usage?.estimated === b.usage?.estimated &&
    a.isPriceEstimated === b.isPriceEstimated &&
    a.unpriced === b.unpriced
  );
}

function insertAlike(rows: readonly Row[]): string {
  const { source, key, result, purpose, usage, isPriceEstimated, unpriced } = rows[0] as Row;
  const shared = [source.client, source.route, source.provider, source.model, key, result, purpose];
  const marks = [usage?.estimated ? 1 : 0, isPriceEstimated ? 1 : 0, literalOrNull(unpriced)];
  return `INSERT INTO attempts (${OWN_COLUMNS}, ${SHARED_COLUMNS})
    SELECT *, ${shared.map(literal)}, ${marks} FROM (VALUES ${rows.map(ownValues)})`;
}

function ownValues({ at, request, session, user, counted, saved, usage = NOT_BILLED, usd }: Row): string {
  const names = `${literal(request)},${literalOrNull(session)},${literalOrNull(user)}`;
  const tokens = `${usage.prompt},${usage.completion},${usage.cached},${usage.cacheWrite},${usage.reasoning}`;
  return `(${at},${names},${+counted},${saved ? 1 : 0},${tokens},${usd ?? null})`;
}

/** Counts a request on a row that was written before the request ended. */
export function countRow({ request, source, saved }: Count): string[] {
  const row = `rowid = (SELECT max(rowid) FROM attempts WHERE request = ${literal(request)}
    AND provider = ${literal(source.provider)} AND model = ${literal(source.model)})`;
  return [
    `UPDATE attempts SET counted = 1, saved = ${+saved} WHERE ${row}`,
    ...SUMMARIES.map(
      (summary) => `UPDATE ${summary.table} SET requests = requests + 1, saved = saved + ${+saved}
        WHERE (start, ${summary.columns}) = (SELECT ${keyIn(summary)} FROM attempts WHERE ${row})`,
    ),
  ];
}

/** The larger total is kept, because another process may save an older figure for this run. */
export function saveSpent({ day, client, run, usd }: Spent): string {
  return `INSERT INTO run_totals VALUES (${day}, ${literal(client)}, ${literal(run)}, ${usd})
    ON CONFLICT DO UPDATE SET usd = max(usd, excluded.usd)`;
}
