const EVERY_MS = 100;
const MIN_GAP_MS = 5;

/** Runs the sync tick ten times a second and on demand, never two at once, so nothing piles up behind a slow one. */
export class Ticker {
  private timer: NodeJS.Timeout | undefined;
  private running: Promise<void> | undefined;
  private startedAt = 0;
  private isWanted = false;
  private isStopped = false;

  /** `tick` must not reject. */
  constructor(private readonly tick: () => Promise<void>) {}

  soon(): void {
    if (this.isWanted) return;
    this.isWanted = true;
    if (!this.running) this.schedule();
  }

  /** Resolves when the tick under way has ended. */
  async stop(): Promise<void> {
    this.isStopped = true;
    clearTimeout(this.timer);
    await this.running;
  }

  private schedule(): void {
    if (this.isStopped) return;
    clearTimeout(this.timer);
    const dueAt = this.startedAt + (this.isWanted ? MIN_GAP_MS : EVERY_MS);
    this.timer = setTimeout(this.run, Math.max(0, Math.ceil(dueAt - performance.now()))).unref();
  }

  private readonly run = (): void => {
    this.isWanted = false;
    this.startedAt = performance.now();
    // Deferred, so that `running` is set if the tick itself asks for another.
    this.running = Promise.resolve()
      .then(this.tick)
      .then(() => {
        this.running = undefined;
        this.schedule();
      });
  };
}
