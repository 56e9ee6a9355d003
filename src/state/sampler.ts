import type { Attempt, Baseline, Sample } from '../core/index.js';

const MIN_SAMPLES = 8;
/**
 * Every attempt is sampled until there are this many. After that one is sampled in each interval, so that
 * the baseline moves slowly.
 */
const FIRST_SAMPLES = 32;
const SAMPLE_INTERVAL_MS = 30_000;
const MAX_SAMPLES = 64;
/**
 * The quickest attempts end first and would bias a first baseline, so it waits until this share of the
 * sampled ones have ended.
 */
const MIN_ENDED = 0.9;
/**
 * A baseline with no new sample for this long is discarded, so that a model which has become slower for good
 * is learned afresh.
 */
const MAX_AGE_MS = 24 * 3_600_000;

/**
 * Learns the baseline of one workload on one target. Attempts are picked as they start, so that slow and
 * quick ones have the same chance.
 */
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

  /**
   * Whether an attempt that has ended counts as a sample. One that was picked but got no answer frees its
   * place for another.
   */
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
