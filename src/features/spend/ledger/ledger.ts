import { setTimeout as sleep } from 'node:timers/promises';
import { type Config, type EndedRequest, wasSaved } from '../../../core/index.js';
import { SlidingCount } from '../../../state/sliding-count.js';
import type { FeatureHost } from '../../feature.js';
import { type CounterSeries, registerCounter } from '../../metrics/register.js';
import type { RequestHistory } from '../../request-history.js';
import type { Spent } from '../account.js';
import type { Budgets } from '../budgets.js';
import { DAY_MS, dayOf, firstBudgetDay, periodOf } from '../calendar.js';
import { Backlog } from './backlog.js';
import { LedgerFile } from './file.js';
import { OtherLedgers } from './other-ledgers.js';
import { endingOf, findRequest } from './requests.js';
import { rollUp } from './roll-up.js';
import type { Row, Source } from './rows.js';

type Settings = NonNullable<Config['ledger']>;

/** What earlier runs had estimated or left unpriced, in the month that ends at `until`. */
interface EarlierMarks {
  readonly until: number;
  readonly estimatedUsd: number;
  readonly unpricedAttempts: number;
}

const WRITE_EVERY_MS = 250;
const WRITES_TO_A_READ = 4;
const LAST_WRITE_WITHIN_MS = 4000;
// Refusals and cache hits cost a caller nothing, so without a limit they could fill the disk.
const MAX_UNSENT_A_MINUTE = 100;

/** Writes attempts and budgets' totals to the file in the background. A write that fails never fails a request. */
export class Ledger {
  /** Why the last write failed, if it did. */
  lastError: string | undefined;
  dropped = 0;
  /** True from when the backlog is full until a write succeeds. */
  isDropping = false;
  /** The id of the file that was opened last. */
  id: string;
  private readonly droppedRows: CounterSeries;
  private readonly errors: CounterSeries;
  private readonly backlog = new Backlog();
  private readonly timer = setInterval(() => this.tick(), WRITE_EVERY_MS).unref();
  private readonly unsent = new SlidingCount(60);
  /** Work on the file waits its turn behind this, because using a busy connection would block the event loop. */
  private working: Promise<unknown> = Promise.resolve();
  private readonly others: OtherLedgers;
  /** True if rows have been written since the last checkpoint. */
  private needsCheckpoint = false;
  private isTickWaiting = false;
  private turns = 0;
  private rolledUpOn: number | undefined;
  /** When other runs' totals were last read. */
  private readAt: number;

  private constructor(
    private file: LedgerFile | undefined,
    private readonly settings: Settings,
    private readonly host: FeatureHost,
    private readonly budgets: Budgets,
    readonly earlier: EarlierMarks,
  ) {
    const counter = (name: string, help: string) => registerCounter(host.registry, { name, help })();
    this.errors = counter('ledger_errors_total', 'Writes to the ledger that failed.');
    this.droppedRows = counter('ledger_dropped_rows_total', 'Attempts that the ledger had no room to keep.');
    this.others = new OtherLedgers(host.state.coordinator);
    this.readAt = budgets.now;
    this.id = file?.id ?? '';
  }

  static async open(settings: Settings, host: FeatureHost, budgets: Budgets): Promise<Ledger> {
    const file = await LedgerFile.open(settings.path);
    budgets.learn(await spentSince(file, firstBudgetDay(budgets.now)));
    const { start, end } = periodOf('month', budgets.now);
    const [earlier] = await file.queryInBackground<EarlierMarks>(`
      SELECT ${end} AS until, total(estimated_usd) AS estimatedUsd, total(unpriced_attempts) AS unpricedAttempts
      FROM totals WHERE start >= ${start}`);
    return new Ledger(file, settings, host, budgets, earlier as EarlierMarks);
  }

  get waiting(): number {
    return this.backlog.size;
  }

  add(row: Row): void {
    if (this.backlog.add(row)) return;
    this.dropped++;
    this.droppedRows.inc();
    if (!this.isDropping) this.log('error', "the ledger's backlog is full: rows are being dropped");
    this.isDropping = true;
  }

  /** Records how a request ended, and counts it under `source`. A request that made no attempt has no source. */
  end(report: EndedRequest, source: Source | undefined): void {
    const { call, outcome, endedAt } = report;
    if (source) this.backlog.count({ request: call.id, source, saved: wasSaved(report) });
    else if (outcome !== 'failed') {
      if (this.unsent.total(endedAt) >= MAX_UNSENT_A_MINUTE) return;
      this.unsent.add(1, endedAt);
    }
    this.backlog.end(endingOf(report));
  }

  find(id: string): Promise<RequestHistory | undefined> {
    return this.inTurn(async () => {
      if (!this.lastError) await this.trying(() => this.write());
      return this.file && findRequest(this.file, id);
    });
  }

  /** Writes what waits now, if the file can be written. */
  flush(): Promise<void> {
    return this.inTurn(() => this.trying(() => this.write()));
  }

  /** Runs `work` while nothing is being written, so that each row is either in the file or among `unwritten`. */
  read<T>(work: (file: LedgerFile, unwritten: readonly Row[]) => Promise<T>): Promise<T> {
    return this.inTurn(async () => {
      if (!this.file) throw new Error(this.lastError);
      return work(this.file, this.backlog.unwritten);
    });
  }

  async close(): Promise<void> {
    clearInterval(this.timer);
    const deadline = performance.now() + LAST_WRITE_WITHIN_MS;
    await this.working;
    do {
      await this.trying(() => this.write());
      if (this.lastError) await sleep(WRITE_EVERY_MS);
    } while (!this.backlog.isEmpty && performance.now() < deadline);
    if (!this.backlog.isEmpty)
      this.log('error', 'the ledger could not be written before the exit: rows are lost');
    await this.file?.checkpointAndClose();
  }

  private inTurn<T>(work: () => Promise<T>): Promise<T> {
    const done = this.working.then(work);
    this.working = done.catch(() => {});
    return done;
  }

  private async tick(): Promise<void> {
    if (this.isTickWaiting) return;
    this.isTickWaiting = true;
    await this.inTurn(() => this.trying(() => this.work()));
    this.isTickWaiting = false;
  }

  private async work(): Promise<void> {
    const { budgets } = this;
    const file = await this.write();
    const { now } = budgets;
    if (++this.turns % WRITES_TO_A_READ === 0) {
      budgets.learn(await spentSince(file, dayOf(this.readAt) - DAY_MS));
      this.readAt = now;
      if (this.needsCheckpoint) await file.checkpoint();
      this.needsCheckpoint = false;
    }
    if (this.rolledUpOn !== dayOf(now) && (await rollUp(file, this.settings.keepDays, now)))
      this.rolledUpOn = dayOf(now);
  }

  private async write(): Promise<LedgerFile> {
    const file = await this.currentFile();
    this.backlog.keep(this.budgets.takeUnsaved());
    if (this.backlog.size > 0) {
      this.needsCheckpoint = true;
      this.others.announce(file, this.budgets.now);
    }
    await this.backlog.writeTo(file);
    await this.others.saveTo(file, this.budgets.now);
    return file;
  }

  private async currentFile(): Promise<LedgerFile> {
    if (this.file && !(await this.file.isAtItsPath())) {
      this.errors.inc();
      this.log('error', 'the ledger was deleted or moved: new rows go to a new file');
      await this.file.checkpointAndClose();
      this.file = undefined;
      // The new file gets the budgets' totals, so that a restart does not forget them.
      this.backlog.keep(this.budgets.totals());
    }
    this.file ??= await LedgerFile.open(this.settings.path);
    this.id = this.file.id;
    return this.file;
  }

  /** An outage is logged when it begins and when it ends. */
  private async trying(work: () => Promise<unknown>): Promise<void> {
    const before = this.lastError;
    try {
      await work();
      this.lastError = undefined;
      this.isDropping = false;
      if (before) this.log('info', 'the ledger is being written again');
    } catch (error) {
      this.errors.inc();
      this.lastError = (error as Error).message;
      if (this.lastError !== before) this.log('error', 'the ledger cannot be written: rows wait in memory');
    }
  }

  private log(level: 'info' | 'error', message: string): void {
    const { settings, lastError: cause, waiting, dropped } = this;
    this.host.log[level]({ ledger: settings.path, cause, waiting, dropped }, message);
  }
}

function spentSince(file: LedgerFile, day: number): Promise<Spent[]> {
  return file.queryInBackground(`SELECT day, client, run, usd FROM run_totals WHERE day >= ${day}`);
}
