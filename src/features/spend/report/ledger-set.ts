import { existsSync, realpathSync, statSync } from 'node:fs';
import { dayOf, FOR_EVER, type Period, timestamp } from '../calendar.js';
import { LedgerFile } from '../ledger/file.js';
import { firstOwnTime } from './overlap.js';

const MAX_HOSTS_NAMED = 5;

export interface Member {
  readonly path: string;
  readonly file: LedgerFile;
  /** Its rows count from this time. Earlier ones are in another member too. */
  readonly from: number;
}

/** The ledgers that a command was given, with what they have in common counted once. */
export class LedgerSet {
  readonly members: Member[] = [];
  private readonly notes: string[] = [];

  private constructor(private readonly files: ReadonlyMap<string, LedgerFile>) {}

  /** Opens the ledgers for as long as `use` runs. It sees each at one moment, though a proxy may be writing. */
  static async read<T>(paths: readonly string[], use: (ledgers: LedgerSet) => Promise<T>): Promise<T> {
    const files = new Map<string, LedgerFile>();
    try {
      for (const path of distinct(paths)) {
        const file = await LedgerFile.read(path);
        files.set(path, file);
        await file.run('BEGIN');
      }
      const ledgers = new LedgerSet(files);
      for (const [path, file] of await largestFirst(files)) await ledgers.add(path, file);
      return await use(ledgers);
    } finally {
      for (const file of files.values()) {
        // The driver keeps a closed file's lock until its statements are collected.
        await file.run('ROLLBACK').catch(() => {});
        file.close();
      }
    }
  }

  /** What a reader should know before trusting a total for this period. */
  async warnings(period: Period): Promise<string[]> {
    const hosts = await this.hostsOfMissingLedgers(period);
    if (hosts.length === 0) return this.notes;
    const named = [...new Set(hosts)];
    const where = named.slice(0, MAX_HOSTS_NAMED).join(', ') + (named.length > MAX_HOSTS_NAMED ? ', …' : '');
    const missing = hosts.length === 1 ? '1 more ledger' : `${hosts.length} more ledgers`;
    return [
      ...this.notes,
      `This total is incomplete: other replicas wrote ${missing} in this period, on ${where}. Name every replica's ledger to add them up.`,
    ];
  }

  private async add(path: string, file: LedgerFile): Promise<void> {
    let [from, original] = [0, ''];
    for (const member of this.members) {
      const time = await firstOwnTime(file, member.file);
      if (time > from) [from, original] = [time, member.path];
    }
    if (from === FOR_EVER)
      return void this.notes.push(`${path} is a copy of ${original}, and was not added.`);
    this.members.push({ path, file, from });
    if (from > 0)
      this.notes.push(`${path} began as a copy of ${original}, so it counts only from ${timestamp(from)}.`);
    if (await lacksWal(path, file))
      this.notes.push(
        `${path} was copied while in use, and ${path}-wal is missing, so its newest rows may be too. Copy the -wal file with it.`,
      );
  }

  private async hostsOfMissingLedgers({ start, end }: Period): Promise<string[]> {
    const hosts = new Map<string, string>();
    for (const file of this.files.values()) {
      const others = await file.query<{ id: string; host: string }>(
        `SELECT DISTINCT id, host FROM other_ledgers WHERE day >= ${dayOf(start)} AND day < ${end}`,
      );
      for (const { id, host } of others) hosts.set(id, host);
    }
    for (const { id } of this.files.values()) hosts.delete(id);
    return [...hosts.values()];
  }
}

/** Leaves out a second name for the same file. */
function distinct(paths: readonly string[]): Iterable<string> {
  return new Map(paths.map((path) => [existsSync(path) ? realpathSync(path) : path, path])).values();
}

/** An original has every row of its backups, so it comes before them. */
async function largestFirst(files: ReadonlyMap<string, LedgerFile>): Promise<[string, LedgerFile][]> {
  if (files.size === 1) return [...files];
  const sizes = new Map<string, number>();
  for (const [path, file] of files) {
    const [row] = await file.query<{ size: number }>('SELECT total(attempts) AS size FROM totals');
    sizes.set(path, row?.size ?? 0);
  }
  return [...files].sort(([a], [b]) => (sizes.get(b) ?? 0) - (sizes.get(a) ?? 0));
}

async function lacksWal(path: string, file: LedgerFile): Promise<boolean> {
  const needsWal = (await file.query('SELECT 1 FROM ledger WHERE needs_wal')).length > 0;
  // Opening a file makes an empty log beside it.
  return needsWal && !statSync(`${realpathSync(path)}-wal`, { throwIfNoEntry: false })?.size;
}
