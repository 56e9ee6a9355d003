// A copy of a ledger shares its oldest rows with the original. Either may have been written to since.
import { FOR_EVER } from '../calendar.js';
import type { LedgerFile } from '../ledger/file.js';
import { literal } from '../ledger/sql.js';

/** The time from which `file` has rows that `other` lacks: 0 if they share none, and `FOR_EVER` if it has none. */
export async function firstOwnTime(file: LedgerFile, other: LedgerFile): Promise<number> {
  const rolledUp = Math.max(await rolledUpUntil(file), await rolledUpUntil(other));
  let shared = await numberIn(file, `SELECT min(rowid) AS value FROM attempts WHERE at >= ${rolledUp}`);
  if (shared === null || !(await isAlsoIn(other, file, shared))) {
    // Days that are rolled up have no rows left to compare, so the files' ids decide for them.
    if (file.id !== other.id) return 0;
    if (shared === null) return FOR_EVER;
    const firstHour = await numberIn(file, 'SELECT min(start) AS value FROM totals');
    return firstHour !== null && firstHour < rolledUp ? rolledUp : 0;
  }

  // A binary search finds the last row that both have.
  const last = (await numberIn(file, 'SELECT max(rowid) AS value FROM attempts')) ?? shared;
  let own = last + 1;
  while (own - shared > 1) {
    const middle = Math.floor((shared + own) / 2);
    if (await isAlsoIn(other, file, middle)) shared = middle;
    else own = middle;
  }
  if (shared === last) return FOR_EVER;
  return (await numberIn(file, `SELECT max(at) + 1 AS value FROM attempts WHERE rowid <= ${shared}`)) ?? 0;
}

/** Whether `other` has the attempt that `file` has at this row number, or at the next one in use. */
async function isAlsoIn(other: LedgerFile, file: LedgerFile, rowid: number): Promise<boolean> {
  const [row] = await file.query<{ request: string; at: number }>(
    `SELECT request, at FROM attempts WHERE rowid >= ${rowid} ORDER BY rowid LIMIT 1`,
  );
  const same =
    row && `SELECT 1 FROM attempts WHERE request = ${literal(row.request)} AND at = ${row.at} LIMIT 1`;
  return same !== undefined && (await other.query(same)).length > 0;
}

const rolledUpUntil = async (file: LedgerFile) =>
  (await numberIn(file, 'SELECT until AS value FROM rolled_up')) ?? 0;

async function numberIn(file: LedgerFile, sql: string): Promise<number | null> {
  const [row] = await file.query<{ value: number | null }>(sql);
  return row?.value ?? null;
}
