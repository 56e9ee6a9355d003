const WINDOW_MS = 2000;

/** Measures a stream's speed in windows of time. A window ignores its longest gap, since one gap does not make a stream slow. */
export class Pace {
  private elapsedMs = 0;
  private pauseMs = 0;

  constructor(private tokensBefore: number) {}

  /** Takes the time since the last output and the tokens so far. When a window ends, returns its milliseconds per token. */
  add(gapMs: number, tokens: number): number | undefined {
    this.elapsedMs += gapMs;
    if (gapMs > this.pauseMs) this.pauseMs = gapMs;
    const flowingMs = this.elapsedMs - this.pauseMs;
    const made = tokens - this.tokensBefore;
    if (flowingMs < WINDOW_MS) return undefined;
    this.elapsedMs = this.pauseMs = 0;
    this.tokensBefore = tokens;
    return made > 0 ? flowingMs / made : undefined;
  }
}
