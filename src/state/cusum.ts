import type { Attempt, Evidence, Observation } from '../core/index.js';

/** The score is capped, or a target would take as long to recover as its brown-out had lasted. */
const MAX_SCORE = 20;
/**
 * For this long after one client's attempt went well, another client's bad attempts alone cannot degrade the
 * target.
 */
const VOUCH_MS = 30_000;
const SMOOTHING = 0.25;

/**
 * A CUSUM test: the sum of the observations' weights, never below 0. It also keeps the figures of the
 * current run of bad attempts, for the log and the status page.
 */
export class Cusum implements Evidence {
  score = 0;
  since = 0;
  bad = 0;
  total = 0;
  usual = 0;
  current = 0;
  /** The client that all the run's bad attempts came from. Undefined once they have come from several. */
  private client: string | undefined;
  private vouchedAt = Number.NEGATIVE_INFINITY;
  private readonly counted = new WeakSet<Attempt>();

  isOneClients(now: number): boolean {
    return this.client !== undefined && now - this.vouchedAt < VOUCH_MS;
  }

  holds(attempt: Attempt): boolean {
    return this.counted.has(attempt);
  }

  add({ attempt, weight, client, at, usual, current }: Observation): void {
    if (this.score === 0) {
      if (weight <= 0) return;
      this.restart(0, at, current);
      this.client = client;
    }
    this.score = Math.min(Math.max(0, this.score + weight), MAX_SCORE);
    if (current !== undefined) this.current += SMOOTHING * (current - this.current);
    if (usual !== undefined) this.usual = usual;
    if (weight !== 0) this.total++;
    if (weight > 0) {
      this.bad++;
      this.counted.add(attempt);
      if (client !== this.client) this.client = undefined;
    } else if (weight < 0 && client !== this.client) {
      this.vouchedAt = at;
    }
  }

  restart(score: number, at: number, current = 0): void {
    this.score = score;
    this.since = at;
    this.current = current;
    this.bad = this.total = 0;
    this.client = undefined;
    this.vouchedAt = Number.NEGATIVE_INFINITY;
  }
}
