import { existsSync, mkdtempSync, rmSync, statSync } from 'node:fs';
import { stat } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { pathToFileURL } from 'node:url';
import Database from 'libsql/promise';
import { ConfigError } from '../../../config/problems.js';
import { APPLICATION_ID, MIGRATIONS } from './format.js';
import { literal } from './sql.js';

const LOCK_WAIT_MS = 500;
const OPENING_TRIES = 10;
const SETTINGS = `
  PRAGMA journal_mode = WAL;
  PRAGMA synchronous = NORMAL;
  PRAGMA journal_size_limit = 16777216`;

/** A ledger's SQLite file. `run` and `change` work on the driver's own threads, so they never block. */
export class LedgerFile {
  /** Names the ledger. Every copy of the file has the same id. */
  id = '';
  private readonly inode: bigint;
  /** Set on a temporary copy, whose folder is removed when it is closed. */
  private scratchFolder: string | undefined;

  private constructor(
    private readonly database: Database,
    private readonly path: string,
  ) {
    this.inode = statSync(path, { bigint: true }).ino;
  }

  /** Creates the file, or migrates it. Another program's file, or a newer release's, is refused unchanged. */
  static async open(path: string, migrations = MIGRATIONS): Promise<LedgerFile> {
    if (!existsSync(dirname(path))) throw unusable(path, 'its folder does not exist. Create it.');
    return LedgerFile.connect(path, 'rwc', async (file) => {
      for (let tries = 1; ; tries++) {
        try {
          await file.migrate(migrations);
          return await file.readId();
        } catch (error) {
          // Another process may be creating or migrating the same file.
          if (!isLocked(error) || tries === OPENING_TRIES) throw error;
          await sleep(20 * tries);
        }
      }
    });
  }

  /** Opens the file without changing it. One in an older format is read through a migrated copy. */
  static async read(path: string): Promise<LedgerFile> {
    if (!existsSync(path))
      throw unusable(path, 'there is no such file. The proxy creates it when it starts.');
    let version = 0;
    const file = await LedgerFile.connect(path, 'ro', async (file) => {
      version = await file.version(MIGRATIONS.length);
      if (version === MIGRATIONS.length) await file.readId();
      if (version > 0) return;
      throw new Error(
        `it is empty. If it is a copy of a ledger in use, its rows are in the original's -wal file: copy that to ${path}-wal.`,
      );
    });
    if (version === MIGRATIONS.length) return file;
    return file.migratedCopy().finally(() => file.close());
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

  /** Runs the statements in one transaction. */
  change(sql: string): Promise<void> {
    return this.transaction(() => this.run(sql));
  }

  /** Reads the disk on the calling thread. That suits a command, but the proxy must use `queryInBackground`. */
  async query<Row>(sql: string): Promise<Row[]> {
    return (await this.database.prepare(sql)).all();
  }

  /** One of the driver's threads reads the disk into a table in memory, and only that table is read here. */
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

  /**
   * Moves the write-ahead log into the file. `needs_wal` is left set in the file and cleared in the log, so
   * that it reads as set only in a copy that was made without the log.
   */
  checkpoint(): Promise<void> {
    return this.run(
      'UPDATE ledger SET needs_wal = 1; PRAGMA wal_checkpoint(PASSIVE); UPDATE ledger SET needs_wal = 0',
    );
  }

  /** Moves the write-ahead log into the file, and closes it. If the move fails, the log still holds those rows. */
  async checkpointAndClose(): Promise<void> {
    await this.run('PRAGMA wal_checkpoint(TRUNCATE)').catch(() => {});
    this.close();
  }

  close(): void {
    this.database.close();
    if (this.scratchFolder) rmSync(this.scratchFolder, { recursive: true, force: true });
  }

  private async readId(): Promise<void> {
    const [{ id }] = (await this.queryInBackground('SELECT id FROM ledger')) as [{ id: string }];
    this.id = id;
  }

  private async migratedCopy(): Promise<LedgerFile> {
    const folder = mkdtempSync(join(tmpdir(), 'understudy-ledger-'));
    const path = join(folder, 'copy.db');
    try {
      await this.run(`VACUUM INTO ${literal(path)}`);
      const copy = await LedgerFile.open(path);
      copy.scratchFolder = folder;
      return copy;
    } catch (error) {
      rmSync(folder, { recursive: true, force: true });
      const cause = (error as Error).message;
      throw unusable(
        this.path,
        `its format is older, and no copy could be migrated in ${tmpdir()}: ${cause}`,
      );
    }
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
      // The version is read again, because another process may have migrated the file before we got the lock.
      for (const step of migrations.slice(await this.version(latest))) await this.run(step);
      await this.run(`PRAGMA application_id = ${APPLICATION_ID}; PRAGMA user_version = ${latest}`);
    });
  }

  /** The file's format version, which is 0 for an empty database. */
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
