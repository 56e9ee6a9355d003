import type { Registry } from 'prom-client';
import { Family, Labels, type Sample } from './family.js';

/** One series of a histogram. */
export class Buckets {
  /** One for each bound, and a last for what is above them all. Not cumulative. */
  readonly counts: number[];
  sum = 0;

  constructor(private readonly bounds: readonly number[]) {
    this.counts = new Array(bounds.length + 1).fill(0);
  }

  observe(value: number): void {
    const { bounds } = this;
    let at = 0;
    while (at < bounds.length && value > (bounds[at] as number)) at++;
    (this.counts[at] as number)++;
    // A clock that was set back must not make the sum fall, which would read as a restart.
    if (value > 0) this.sum += value;
  }
}

/** The histogram that goes with `CellCounter`: its series are plain arrays until a scrape. */
export class CellHistogram extends Family {
  private readonly cells = new Map<string, { labels: Labels; buckets: Buckets }>();

  constructor(
    registry: Registry,
    name: string,
    help: string,
    private readonly labelNames: readonly string[],
    private readonly bounds: readonly number[],
  ) {
    super(registry, name, help, 'histogram');
  }

  /** Takes the labels' values in order. */
  cell(...values: string[]): Buckets {
    const key = values.join('\n');
    let cell = this.cells.get(key);
    if (!cell) {
      cell = { labels: new Labels(this.labelNames, values), buckets: new Buckets(this.bounds) };
      this.cells.set(key, cell);
    }
    return cell.buckets;
  }

  *samples() {
    const bounds = [...this.bounds.map(String), '+Inf'];
    for (const { labels, buckets } of this.cells.values()) {
      let total = 0;
      const samples = buckets.counts.map((count, at): Sample => {
        total += count;
        return { labels, value: total, suffix: '_bucket', le: bounds[at] };
      });
      samples.push(
        { labels, value: buckets.sum, suffix: '_sum' },
        { labels, value: total, suffix: '_count' },
      );
      yield samples;
    }
  }
}
