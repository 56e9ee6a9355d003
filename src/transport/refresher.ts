/** The wait after a refresh that failed. */
export const RETRY_MS = 5000;
export const MIN_GAP_MS = 1000;

/** The time until the next refresh. A credential with a known expiry is refreshed after four fifths of its remaining life. */
export function refreshIn(refreshMs: number, expiresAt = Number.POSITIVE_INFINITY): number {
  return Math.min(refreshMs, Math.max(MIN_GAP_MS, (expiresAt - Date.now()) * 0.8));
}

/** Repeats a task, never twice at once. The task does not reject, and gives the time until its next run. */
export class Refresher {
  pending: Promise<void> | undefined;
  private timer: NodeJS.Timeout | undefined;
  private isClosed = false;

  constructor(private readonly task: () => Promise<number>) {}

  /** Runs the task now, or joins the run that is under way. */
  run(): Promise<void> {
    this.pending ??= this.task().then((ms) => {
      this.pending = undefined;
      this.runIn(ms);
    });
    return this.pending;
  }

  runIn(ms: number): void {
    clearTimeout(this.timer);
    if (!this.isClosed) this.timer = setTimeout(() => this.run(), ms).unref();
  }

  close(): void {
    this.isClosed = true;
    clearTimeout(this.timer);
  }
}
