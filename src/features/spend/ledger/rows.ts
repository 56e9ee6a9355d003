// Batches are written as SQL text, because only that runs off the event loop in this driver. It is also
// cheaper than binding, once the values that rows share are said a single time.
import { estimatedUsage, type Usage } from '../../../core/index.js';
import type { Spent } from '../account.js';
import { addTo, asRowsOf, keyIn, SUMMARIES } from './summaries.js';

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
  readonly at: number;
  readonly request: string;
  readonly source: Source;
}

/** One attempt. */
export interface Row extends RowName {
  readonly session: string | undefined;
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
const NEEDS_CARE = /['\0\p{Cs}]/gu;
const escaped = (character: string) => (character === "'" ? "''" : '\uFFFD');

/** The only way that text enters a statement. SQLite's text cannot hold a NUL or half a surrogate pair. */
const literal = (text: string): string => `'${text.replace(NEEDS_CARE, escaped)}'`;

/** Inserts the rows, and adds them to the summaries. */
export function insertRows(rows: readonly Row[]): string[] {
  if (rows.length === 0) return [];
  // New rows are numbered on from the highest.
  const newest = `rowid > (SELECT max(rowid) FROM attempts) - ${rows.length}`;
  return [...alike(rows).map(insertAlike), ...SUMMARIES.map((each) => addTo(each, asRowsOf(each, newest)))];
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
  return `(${at},${literal(request)},${session ? literal(session) : null},${+counted},${tokens},${usd ?? null})`;
}

/** Makes a row that is written already stand for its request. */
export function countRow({ at, request, source }: RowName): string[] {
  const row = `rowid = (SELECT max(rowid) FROM attempts WHERE at = ${at} AND request = ${literal(request)}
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
