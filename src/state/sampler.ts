import type { Attempt, Baseline, Sample } from '../core/index.js';

const MIN_SAMPLES = 8;
/** So many calls are all sampled. After them, one in each interval is, so that the baseline moves slowly. */
const FIRST_SAMPLES = 32;
const SAMPLE_INTERVAL_MS = 30_000;
const MAX_SAMPLES = 64;
/** The quickest calls end first, so a first baseline waits for this share of those that were picked. */
const MIN_ENDED = 0.9;
/** A model that has changed for good is learned afresh. */
const MAX_AGE_MS = 24 * 3_600_000;

/** Learns the baseline of one workload on one target. Calls are picked as they start, slow and quick alike. */
export class Sampler {
  baseline: Baseline | undefined;
  private readonly samples: Sample[] = [];
  private readonly running = new Set<Attempt>();
  private picked = 0;
  private pickedAt = 0;

  constructor(private learnedAt: number) {}

  isStale(now: number): boolean {
    return now - this.learnedAt > MAX_AGE_MS;
  }

  offer(attempt: Attempt, now: number): void {
    if (this.picked >= FIRST_SAMPLES && now - this.pickedAt < SAMPLE_INTERVAL_MS) return;
    this.running.add(attempt);
    this.picked++;
    this.pickedAt = now;
  }

  /** Whether this attempt, which has ended, is a sample. One with no answer gives its place to another. */
  take(attempt: Attempt): boolean {
    if (!this.running.delete(attempt)) return false;
    if (attempt.result !== 'ok') this.picked--;
    return attempt.result === 'ok';
  }

  add(sample: Sample, now: number): void {
    const { samples } = this;
    if (samples.push(sample) > MAX_SAMPLES) samples.shift();
    this.learnedAt = now;
    const needed = Math.max(MIN_SAMPLES, MIN_ENDED * Math.min(this.picked, FIRST_SAMPLES));
    if (this.baseline || samples.length >= needed)
      this.baseline = { median: percentile(samples, 0.5), high: percentile(samples, 0.9) };
  }
}

export function sampleOf({ startedAt, committedAt = 0, heardAt, longestPauseMs, usage }: Attempt): Sample {
  const tokens = Math.max(1, (usage?.completion ?? 0) - (usage?.reasoning ?? 0));
  const msPerToken = Math.max(0, heardAt - committedAt) / tokens;
  return { waitMs: committedAt - startedAt, msPerToken, longestPauseMs, tokens: usage?.completion ?? 0 };
}

function percentile(samples: readonly Sample[], share: number): Sample {
  const of = (measure: keyof Sample) =>
    samples.map((sample) => sample[measure]).sort((a, b) => a - b)[
      Math.floor(share * samples.length)
    ] as number;
  return {
    waitMs: of('waitMs'),
    msPerToken: of('msPerToken'),
    longestPauseMs: of('longestPauseMs'),
    tokens: of('tokens'),
  };
}
