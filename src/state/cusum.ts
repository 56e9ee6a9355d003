import type { Attempt, Evidence, Observation } from '../core/index.js';
import { Shares } from './shares.js';

/** The score is capped, or a target would take as long to recover as its brown-out had lasted. */
const MAX_SCORE = 20;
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
  private readonly shares = new Shares();
  private readonly counted = new WeakSet<Attempt>();

  get soleCaller(): string | undefined {
    return this.shares.soleCaller;
  }

  holds(attempt: Attempt): boolean {
    return this.counted.has(attempt);
  }

  add({ attempt, weight, caller, at, usual, current }: Observation): void {
    if (this.score === 0) {
      if (weight <= 0) return;
      this.restart(0, at, current);
    }
    this.score = Math.min(Math.max(0, this.score + weight), MAX_SCORE);
    if (current !== undefined) this.current += SMOOTHING * (current - this.current);
    if (usual !== undefined) this.usual = usual;
    this.shares.add(caller, weight);
    if (weight !== 0) this.total++;
    if (weight > 0) {
      this.bad++;
      this.counted.add(attempt);
    }
  }

  restart(score: number, at: number, current = 0): void {
    this.score = score;
    this.since = at;
    this.current = current;
    this.bad = this.total = 0;
    this.shares.clear();
  }
}
