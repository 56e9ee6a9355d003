import { DAY_MS, dayOf, firstBudgetDay } from '../calendar.js';
import type { LedgerFile } from './file.js';
import { addTo, MEASURE_NAMES, SESSION_TOTALS, type Summary, TOTALS, USER_TOTALS } from './summaries.js';

// Deleting more rows than this at once would keep other writers waiting.
const ROWS_AT_ONCE = 20_000;
// Callers choose their users' names and these rows are kept for good, so their number needs a limit.
const MAX_USER_ROWS_A_DAY = 10_000;

/** Leaves only a total for each day of what is older than `keepDays`. Returns false if there is more to do. */
export async function rollUp(file: LedgerFile, keepDays: number, now: number): Promise<boolean> {
  const until = dayOf(now) - keepDays * DAY_MS;
  const old = `start < ${until}`;
  const [previous] = await file.queryInBackground<{ until: number }>('SELECT until FROM rolled_up');
  // An end user's days stay whole for as long as a budget counts them, however short `keepDays` is.
  const wholeFrom = (rolledUpUntil: number) =>
    Math.min(rolledUpUntil, firstBudgetDay(rolledUpUntil + (keepDays - 1) * DAY_MS));
  const expired = (table: string, limit: number) =>
    `SELECT rowid FROM ${table} WHERE at < ${until} LIMIT ${limit}`;
  await file.change(`
    ${merge(TOTALS, `start - start % ${DAY_MS} AS start, ${TOTALS.columns}`, `${old} AND start % ${DAY_MS}`)};
    ${merge(SESSION_TOTALS, "start, '' AS session", `${old} AND session <> ''`)};
    ${forgetCheapestUsers(`start < ${wholeFrom(until)} AND start >= ${wholeFrom(previous?.until ?? 0)}`)};
    UPDATE rolled_up SET until = max(until, ${until});
    DELETE FROM run_totals WHERE day < ${firstBudgetDay(now - DAY_MS)};
    DELETE FROM attempts WHERE rowid IN (${expired('attempts', ROWS_AT_ONCE)});
    DELETE FROM requests WHERE rowid IN (${expired('requests', ROWS_AT_ONCE)})`);
  const left = await file.queryInBackground(
    `SELECT 1 WHERE EXISTS (${expired('attempts', 1)}) OR EXISTS (${expired('requests', 1)})`,
  );
  return left.length === 0;
}

/** The spend of a forgotten user stays in `totals`, and is reported under no user. */
function forgetCheapestUsers(where: string): string {
  const { table, columns } = USER_TOTALS;
  return `DELETE FROM ${table} WHERE (start, ${columns}) IN (SELECT start, ${columns} FROM (
    SELECT *, row_number() OVER (PARTITION BY start ORDER BY cost_usd DESC) AS place FROM ${table} WHERE ${where}
  ) WHERE place > ${MAX_USER_ROWS_A_DAY})`;
}

/** Moves some of a summary's rows under a coarser key. */
function merge(summary: Summary, key: string, where: string): string {
  const rows = `FROM ${summary.table} WHERE ${where}`;
  return `${addTo(summary, `SELECT ${key}, ${MEASURE_NAMES} ${rows}`)}; DELETE ${rows}`;
}
