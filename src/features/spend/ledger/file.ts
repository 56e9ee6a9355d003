import { existsSync, statSync } from 'node:fs';
import { stat } from 'node:fs/promises';
import { dirname } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { pathToFileURL } from 'node:url';
import Database from 'libsql/promise';
import { ConfigError } from '../../../config/problems.js';
import { ADDED_TABLES, ADDITIONS, APPLICATION_ID, MIGRATIONS } from './format.js';

const LOCK_WAIT_MS = 500;
const OPENING_TRIES = 10;
const SETTINGS = `
  PRAGMA journal_mode = WAL;
  PRAGMA synchronous = NORMAL;
  PRAGMA journal_size_limit = 16777216`;

/** A ledger's SQLite file. `run` and `change` work on the driver's own threads, so they never block. */
export class LedgerFile {
  private readonly inode: bigint;

  private constructor(
    private readonly database: Database,
    private readonly path: string,
  ) {
    this.inode = statSync(path, { bigint: true }).ino;
  }

  /** Creates the file, or brings it up to date. One that is not ours to change is left as it is. */
  static async open(path: string, migrations = MIGRATIONS): Promise<LedgerFile> {
    if (!existsSync(dirname(path))) throw unusable(path, 'its folder does not exist. Create it.');
    return LedgerFile.connect(path, 'rwc', async (file) => {
      for (let tries = 1; ; tries++) {
        try {
          await file.migrate(migrations);
          return await file.run(ADDITIONS);
        } catch (error) {
          // Another process may be creating the same file.
          if (!isLocked(error) || tries === OPENING_TRIES) throw error;
          await sleep(20 * tries);
        }
      }
    });
  }

  static async read(path: string): Promise<LedgerFile> {
    if (!existsSync(path))
      throw unusable(path, 'there is no such file. The proxy creates it when it starts.');
    return LedgerFile.connect(path, 'ro', async (file) => {
      const version = await file.version(MIGRATIONS.length);
      if (version < MIGRATIONS.length)
        throw new Error('it is empty, or in an older format. Start the proxy on it once.');
      // Empty tables stand in for those that an older release never made.
      const present = await file.query<{ name: string }>('SELECT name FROM sqlite_schema');
      for (const [table, shape] of Object.entries(ADDED_TABLES))
        if (!present.some(({ name }) => name === table))
          await file.run(`CREATE TEMP TABLE ${table} ${shape}`);
    });
  }

  private static async connect(path: string, mode: string, ready: (file: LedgerFile) => Promise<void>) {
    let file: LedgerFile | undefined;
    try {
      file = new LedgerFile(new Database(`${pathToFileURL(path)}?mode=${mode}`, {}), path);
      await file.run(`PRAGMA busy_timeout = ${LOCK_WAIT_MS}; PRAGMA temp_store = MEMORY`);
      await ready(file);
      return file;
    } catch (error) {
      file?.close();
      throw unusable(path, file ? (error as Error).message : 'it must be a file that this user may open.');
    }
  }

  run(sql: string): Promise<void> {
    return this.database.exec(sql);
  }

  /** All of it or none. */
  change(sql: string): Promise<void> {
    return this.transaction(() => this.run(sql));
  }

  /** Rows are read on the calling thread, which will do for a command but not for the proxy. */
  async query<Row>(sql: string): Promise<Row[]> {
    return (await this.database.prepare(sql)).all();
  }

  /** Has a driver's thread read the disk, and leave the rows in memory for this one. */
  async queryInBackground<Row>(sql: string): Promise<Row[]> {
    await this.run(`DROP TABLE IF EXISTS temp.answer; CREATE TEMP TABLE answer AS ${sql}`);
    return this.query('SELECT * FROM temp.answer');
  }

  /** SQLite goes on writing to a file that was deleted, moved or replaced, and says nothing. */
  isAtItsPath(): Promise<boolean> {
    return stat(this.path, { bigint: true }).then(
      ({ ino }) => ino === this.inode,
      ({ code }) => code !== 'ENOENT',
    );
  }

  /** Leaves everything in the one file. Where that fails, the write-ahead log beside it still has the rest. */
  async checkpointAndClose(): Promise<void> {
    await this.run('PRAGMA wal_checkpoint(TRUNCATE)').catch(() => {});
    this.close();
  }

  close(): void {
    this.database.close();
  }

  private async transaction(work: () => Promise<void>): Promise<void> {
    await this.run('BEGIN IMMEDIATE');
    try {
      await work();
      await this.run('COMMIT');
    } catch (error) {
      // After some errors, such as a full disk, SQLite has rolled back already.
      await this.run('ROLLBACK').catch(() => {});
      throw error;
    }
  }

  private async migrate(migrations: readonly string[]): Promise<void> {
    const latest = migrations.length;
    const found = await this.version(latest);
    await this.run(SETTINGS);
    if (found === latest) return;
    await this.transaction(async () => {
      // Asked again, now that no one else can be migrating.
      for (const step of migrations.slice(await this.version(latest))) await this.run(step);
      await this.run(`PRAGMA application_id = ${APPLICATION_ID}; PRAGMA user_version = ${latest}`);
    });
  }

  /** 0 for an empty database. */
  private async version(latest: number): Promise<number> {
    type Marks = { owner: number; version: number; tables: number };
    const [{ owner, version, tables }] = (await this.queryInBackground<Marks>(`
      SELECT application_id AS owner, user_version AS version, (SELECT count(*) FROM sqlite_schema) AS tables
      FROM pragma_application_id, pragma_user_version`)) as [Marks];
    if (owner === 0 && version === 0 && tables === 0) return 0;
    if (owner !== APPLICATION_ID) throw new Error("it is another program's database. Name another file.");
    if (version <= latest) return version;
    throw new Error(
      `a newer release wrote it (format ${version}; this one knows ${latest}). Upgrade, or name another file.`,
    );
  }
}

const isLocked = (error: unknown) => /database is locked/.test((error as Error).message);
const unusable = (path: string, why: string) => new ConfigError(`Cannot use the ledger ${path}: ${why}`);
