import type { Spent } from '../account.js';
import type { LedgerFile } from './file.js';
import { type Ending, saveEndings } from './requests.js';
import { type Count, countRow, insertRows, type Row, saveSpent } from './rows.js';

export const MAX_WAITING = 100_000;
// Fewer endings may wait, because one with a history is many times the size of a row.
const MAX_ENDINGS_WAITING = 20_000;
// Building the SQL for more rows than this would hold up the event loop.
const ROWS_AT_ONCE = 2000;
// A request ends soon after its last attempt, so that attempt's row is among the newest.
const LOOK_BACK = 1024;

/** What is yet to be written. Nothing leaves it until it is in the file. */
export class Backlog {
  private readonly rows: Row[] = [];
  /** How many of the first rows are being written now, and so can no longer change. */
  private sealed = 0;
  private readonly lateCounts: Count[] = [];
  private readonly endings: Ending[] = [];
  private readonly totals = new Map<string, Spent>();

  get size(): number {
    return this.rows.length;
  }

  get unwritten(): readonly Row[] {
    return this.rows;
  }

  get isEmpty(): boolean {
    return this.rows.length + this.lateCounts.length + this.endings.length + this.totals.size === 0;
  }

  /** Returns false if there is no room for the row. */
  add(row: Row): boolean {
    if (this.rows.length >= MAX_WAITING) return false;
    this.rows.push(row);
    return true;
  }

  end(ending: Ending): void {
    if (this.endings.length < MAX_ENDINGS_WAITING) this.endings.push(ending);
  }

  /** Counts a request on its row, here if the row is still waiting, and otherwise in the file. */
  count(count: Count): void {
    const { request, source, saved } = count;
    const { rows } = this;
    for (let index = rows.length - 1; index >= Math.max(this.sealed, rows.length - LOOK_BACK); index--) {
      const row = rows[index] as Row;
      if (row.request !== request || row.source !== source) continue;
      row.counted = true;
      row.saved = saved;
      return;
    }
    if (rows.length + this.lateCounts.length < MAX_WAITING) this.lateCounts.push(count);
  }

  keep(totals: readonly Spent[]): void {
    for (const spent of totals) this.totals.set(`${spent.day} ${spent.run} ${spent.client}`, spent);
  }

  /** Writes what waits now, in as many transactions as it takes. */
  async writeTo(file: LedgerFile): Promise<void> {
    let rowsLeft = this.rows.length;
    let countsLeft = this.lateCounts.length;
    let endingsLeft = this.endings.length;
    while (rowsLeft + countsLeft + endingsLeft + this.totals.size > 0) {
      const rows = this.rows.slice(0, Math.min(rowsLeft, ROWS_AT_ONCE));
      rowsLeft -= rows.length;
      // A count must come after its row.
      const counts = this.lateCounts.slice(0, rowsLeft > 0 ? 0 : Math.min(countsLeft, ROWS_AT_ONCE));
      countsLeft -= counts.length;
      const endings = this.endings.slice(0, Math.min(endingsLeft, ROWS_AT_ONCE));
      endingsLeft -= endings.length;
      const totals = [...this.totals.values()];
      this.sealed = rows.length;
      try {
        await file.change(
          [insertRows(rows), counts.flatMap(countRow), saveEndings(endings), totals.map(saveSpent)]
            .flat()
            .join(';'),
        );
      } finally {
        this.sealed = 0;
      }
      this.rows.splice(0, rows.length);
      this.lateCounts.splice(0, counts.length);
      this.endings.splice(0, endings.length);
      this.totals.clear();
    }
  }
}
