import cluster, { type Worker } from 'node:cluster';
import type { Logger } from 'pino';
import { writeLines } from '../features/log/logger.js';
import { Channel } from './channel.js';
import { closeStrandedConnections } from './handoff.js';
import { WorkerMetrics } from './metrics.js';
import type { PrimaryMethods, WorkerMethods } from './protocol.js';

/** A worker that ends sooner than this after its start may be in a crash loop. */
const STEADY_AFTER_MS = 30_000;
const FIRST_DELAY_MS = 100;
const MAX_DELAY_MS = 30_000;
const PING_EVERY_MS = 10_000;
/** Pings are counted rather than timed, so that a machine which was suspended loses no worker. */
const MAX_MISSED_PINGS = 6;

/** The place of one worker. It keeps a process running there, until it is stopped. */
export class Slot {
  readonly metrics = new WorkerMetrics();
  /** Set once the worker has been told to start, and until it ends. */
  channel: Channel<WorkerMethods> | undefined;
  isListening = false;
  /** How many workers in a row have ended soon after their start. */
  crashes = 0;
  private worker: Worker | undefined;
  private ended: Promise<void> = Promise.resolve();
  private restart: NodeJS.Timeout | undefined;
  private isStopped = false;

  constructor(
    readonly number: number,
    private readonly log: Logger,
    private readonly primary: {
      methodsFor(slot: Slot, channel: () => Channel<WorkerMethods>): PrimaryMethods;
      workerEnded(slot: Slot): void;
    },
  ) {}

  get pid(): number | undefined {
    return this.worker?.process.pid;
  }

  fork(): void {
    const startedAt = performance.now();
    const worker = cluster.fork();
    const channel: Channel<WorkerMethods> = new Channel(
      worker,
      this.primary.methodsFor(this, () => channel),
    );
    const watchdog = this.watch(channel);
    this.worker = worker;
    worker.on('error', ({ message }) =>
      this.log.error({ worker: this.number, cause: message }, 'worker failed'),
    );
    relayLog(worker);
    closeStrandedConnections(worker.process);
    this.ended = new Promise((resolve) => {
      // Unlike `exit`, this event waits for the last of the worker's log.
      worker.process.once('close', (code, signal) => {
        clearInterval(watchdog);
        this.worker = this.channel = undefined;
        this.isListening = false;
        this.metrics.workerEnded();
        resolve();
        if (this.isStopped) return;
        this.replace({ pid: worker.process.pid, code, signal }, performance.now() - startedAt);
      });
    });
  }

  /** Resolves when the worker has drained and ended. One that has not yet been told to start has nothing to lose. */
  stop(): Promise<void> {
    this.isStopped = true;
    clearTimeout(this.restart);
    if (this.channel) this.channel.tell('stop');
    else this.kill();
    return this.ended;
  }

  kill(): void {
    this.worker?.process.kill('SIGKILL');
  }

  private replace(ending: object, livedMs: number): void {
    this.crashes = livedMs < STEADY_AFTER_MS ? this.crashes + 1 : 0;
    const delayMs = Math.min(FIRST_DELAY_MS * 2 ** this.crashes, MAX_DELAY_MS);
    this.log.error({ worker: this.number, ...ending, replaced_in_ms: delayMs }, 'worker ended');
    this.restart = setTimeout(() => this.fork(), delayMs);
    this.primary.workerEnded(this);
  }

  /** A frozen worker would hold its callers, a reload and a drain for ever, and its messages would pile up. */
  private watch(channel: Channel<WorkerMethods>): NodeJS.Timeout {
    let missed = 0;
    const answered = () => {
      missed = 0;
    };
    return setInterval(() => {
      if (missed++ < MAX_MISSED_PINGS) return void channel.ask('ping').then(answered, () => {});
      this.log.error({ worker: this.number, pid: this.pid }, 'worker is frozen, and is being killed');
      this.kill();
    }, PING_EVERY_MS);
  }
}

/** Only whole lines are passed on, so two workers' lines never mix, and a worker that is killed leaves no half line. */
function relayLog({ process: { stdout } }: Worker): void {
  let partial = '';
  stdout?.setEncoding('utf8').on('data', (text: string) => {
    const end = text.lastIndexOf('\n') + 1;
    if (end > 0) writeLines(partial + text.slice(0, end));
    partial = end > 0 ? text.slice(end) : partial + text;
  });
}
