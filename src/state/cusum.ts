import type { Attempt, Evidence, Observation } from '../core/index.js';

/** Without a ceiling, a long brown-out would take as long to work off. */
const MAX_SCORE = 20;
/** How long a good call vouches for the target against another client's bad ones. */
const VOUCH_MS = 30_000;
const SMOOTHING = 0.25;

/** Sums the weights of observations, never below 0, and keeps what is to be told of the run. */
export class Cusum implements Evidence {
  score = 0;
  since = 0;
  bad = 0;
  total = 0;
  usual = 0;
  current = 0;
  /** The client of the run's bad calls, while there is only one. */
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
