// Finds the sums for a span of time, reading as few rows of `attempts` as it can.
import { DAY_MS, dayOf, type Period } from '../calendar.js';
import type { LedgerFile } from '../ledger/file.js';
import {
  asRowsOf,
  MEASURE_NAMES,
  SESSION_TOTALS,
  type Shape,
  type Summary,
  TOTALS,
  USER_TOTALS,
} from '../ledger/summaries.js';

const EVERY_COLUMN: Shape = { stepMs: DAY_MS, columns: [...USER_TOTALS.columns, 'session'] };

const union = (...parts: string[]) => parts.join(' UNION ALL ');
const times = (factor: string | number) => MEASURE_NAMES.map((name) => `${factor} * ${name} AS ${name}`);
const between = (from: number, until: number) => `at >= ${from} AND at < ${until}`;

/** SQL for rows that add up to what was used in the period. They have `start`, the measures and these columns. */
export async function selectUsed(
  file: LedgerFile,
  columns: readonly string[],
  period: Period,
): Promise<string> {
  const [{ until: rolledUp }] = (await file.query('SELECT until FROM rolled_up')) as [{ until: number }];
  // A day that is rolled up has only its total, so the period grows to whole days there.
  const start = period.start < rolledUp ? dayOf(period.start) : period.start;
  const end = period.end < rolledUp ? dayOf(period.end + DAY_MS - 1) : period.end;
  const has = (summary: Summary) => columns.every((name) => summary.columns.includes(name));

  if (has(TOTALS)) return fromSummary(file, TOTALS, { start, end });
  if (has(SESSION_TOTALS)) return fromSummary(file, SESSION_TOTALS, { start, end });
  if (has(USER_TOTALS)) return byUser(file, { start, end });
  // No summary has sessions beside other columns, and days that are rolled up have none.
  const keptFrom = Math.min(Math.max(start, rolledUp), end);
  const kept = asRowsOf(EVERY_COLUMN, between(keptFrom, end));
  if (keptFrom === start) return kept;
  const older = await byUser(file, { start, end: keptFrom });
  return union(kept, `SELECT start, ${USER_TOTALS.columns}, '', ${MEASURE_NAMES} FROM (${older})`);
}

/** No table sums the requests that had no user, so their row is the totals minus the named users. */
async function byUser(file: LedgerFile, period: Period): Promise<string> {
  const [all, named] = [
    await fromSummary(file, TOTALS, period),
    await fromSummary(file, USER_TOTALS, period),
  ];
  return union(
    `SELECT start, ${TOTALS.columns}, '' AS user, ${MEASURE_NAMES} FROM (${all})`,
    `SELECT start, ${TOTALS.columns}, iif(sign > 0, user, ''), ${times('sign')}
      FROM (${named}), (SELECT 1 AS sign UNION ALL SELECT -1)`,
  );
}

/** The summary gives the whole hours or days, and single attempts correct it at each end of the period. */
async function fromSummary(file: LedgerFile, summary: Summary, { start, end }: Period): Promise<string> {
  const first = await nearestEdge(file, summary, start);
  const last = Math.max(first, await nearestEdge(file, summary, end));
  // A span that runs backwards subtracts its attempts.
  const attempts = (from: number, to: number) =>
    `SELECT start, ${summary.columns}, ${times(Math.sign(to - from))}
      FROM (${asRowsOf(summary, between(Math.min(from, to), Math.max(from, to)))})`;
  const steps = `SELECT * FROM ${summary.table} WHERE start >= ${first} AND start < ${last}`;
  return union(steps, attempts(start, first), attempts(last, end));
}

/** The start or the end of the step that holds `time`, whichever has fewer attempts between. */
async function nearestEdge(file: LedgerFile, { stepMs }: Summary, time: number): Promise<number> {
  const start = time - (time % stepMs);
  if (start === time) return time;
  const count = (from: number, until: number) =>
    `(SELECT count(*) FROM attempts WHERE ${between(from, until)})`;
  const [answer] = await file.query<{ isLate: number }>(
    `SELECT ${count(time, start + stepMs)} < ${count(start, time)} AS isLate`,
  );
  return answer?.isLate ? start + stepMs : start;
}
