import { hostname } from 'node:os';
import type { Coordinator, Total } from '../../../state/coordinator.js';
import { wallTime } from '../../../transport/clock.js';
import { dayOf, periodOf } from '../calendar.js';
import type { LedgerFile } from './file.js';
import { literal } from './sql.js';

const ENTRY = /^(\d+) (\S+) (.*)$/;

/**
 * Records which other ledgers the replicas write, so that `usage` can say when it was not given them all.
 * The replicas share one total for each month, to which a ledger adds its name on each day that it is written.
 */
export class OtherLedgers {
  private month: { readonly end: number; readonly total: Total } | undefined;
  /** The file that was last saved to, and how many entries were known then. */
  private saved = { id: '', entries: 0 };

  constructor(private readonly coordinator: Coordinator) {}

  /** Tells the other replicas that this ledger has rows on the day of `now`. */
  announce({ id }: LedgerFile, now: number): void {
    this.totalAt(now).raise(`${dayOf(now)} ${id} ${hostname()}`, 1);
  }

  async saveTo(file: LedgerFile, now: number): Promise<void> {
    const entries = [...this.totalAt(now).contributors()];
    if (file.id === this.saved.id && entries.length === this.saved.entries) return;
    const values = entries.flatMap((entry) => {
      const [, day, id, host = ''] = ENTRY.exec(entry) ?? [];
      return id && id !== file.id ? `(${day},${literal(id)},${literal(host)})` : [];
    });
    if (values.length > 0) await file.change(`INSERT OR IGNORE INTO other_ledgers VALUES ${values}`);
    this.saved = { id: file.id, entries: entries.length };
  }

  private totalAt(now: number): Total {
    if (!this.month || now >= this.month.end) {
      const { start, end } = periodOf('month', now);
      this.month = { end, total: this.coordinator.total(`ledgers:${start}`, end - wallTime(0)) };
      this.saved.entries = 0;
    }
    return this.month.total;
  }
}
