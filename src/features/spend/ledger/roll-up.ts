import { DAY_MS, dayOf, firstBudgetDay } from '../calendar.js';
import type { LedgerFile } from './file.js';
import { addTo, MEASURE_NAMES, SESSION_TOTALS, type Summary, TOTALS } from './summaries.js';

// Few enough that other writers hardly wait.
const ROWS_AT_ONCE = 20_000;

/** Leaves only a total for each day of what is older than `keepDays`. Returns false if there is more to do. */
export async function rollUp(file: LedgerFile, keepDays: number, now: number): Promise<boolean> {
  const until = dayOf(now) - keepDays * DAY_MS;
  const old = `start < ${until}`;
  await file.change(`
    ${merge(TOTALS, `start - start % ${DAY_MS} AS start, ${TOTALS.columns}`, `${old} AND start % ${DAY_MS}`)};
    ${merge(SESSION_TOTALS, "start, '' AS session", `${old} AND session <> ''`)};
    UPDATE rolled_up SET until = max(until, ${until});
    DELETE FROM run_totals WHERE day < ${firstBudgetDay(now - DAY_MS)};
    DELETE FROM attempts WHERE rowid IN (SELECT rowid FROM attempts WHERE at < ${until} LIMIT ${ROWS_AT_ONCE})`);
  const left = await file.queryInBackground(`SELECT at FROM attempts WHERE at < ${until} LIMIT 1`);
  return left.length === 0;
}

/** Moves some of a summary's rows under a coarser key. */
function merge(summary: Summary, key: string, where: string): string {
  const rows = `FROM ${summary.table} WHERE ${where}`;
  return `${addTo(summary, `SELECT ${key}, ${MEASURE_NAMES} ${rows}`)}; DELETE ${rows}`;
}
