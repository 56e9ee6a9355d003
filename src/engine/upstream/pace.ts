const WINDOW_MS = 2000;

/** Times a stream's tokens in windows. Each leaves out its longest pause, since one pause is no trickle. */
export class Pace {
  private elapsedMs = 0;
  private pauseMs = 0;

  constructor(private tokensBefore: number) {}

  /** Takes the time since the last output and the tokens so far. At a window's end, gives its milliseconds a token. */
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
