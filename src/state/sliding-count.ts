/** A sum over the last few whole seconds, in constant memory. */
export class SlidingCount {
  private readonly buckets: number[];
  private latest = 0;
  private sum = 0;

  constructor(seconds: number) {
    this.buckets = new Array(seconds).fill(0);
  }

  /** `at` may lie in the past, to correct an earlier amount. */
  add(amount: number, at: number): void {
    const second = this.advance(at);
    if (second <= this.latest - this.buckets.length) return;
    (this.buckets[second % this.buckets.length] as number) += amount;
    this.sum += amount;
  }

  total(now: number): number {
    this.advance(now);
    return this.sum;
  }

  /** How long until enough has lapsed for the total to be no more than `most`. */
  msUntilAtMost(most: number, now: number): number {
    let excess = this.total(now) - most;
    if (excess <= 0) return 0;
    const { buckets, latest } = this;
    // Steps forward a second at a time. Each new second reuses the oldest bucket, whose count then lapses.
    let second = latest;
    while (excess > 0 && second < latest + buckets.length)
      excess -= buckets[++second % buckets.length] as number;
    return second * 1000 - now;
  }

  private advance(now: number): number {
    const second = Math.floor(now / 1000);
    const { buckets } = this;
    for (let next = Math.max(this.latest, second - buckets.length) + 1; next <= second; next++) {
      this.sum -= buckets[next % buckets.length] as number;
      buckets[next % buckets.length] = 0;
    }
    this.latest = Math.max(this.latest, second);
    return second;
  }
}
