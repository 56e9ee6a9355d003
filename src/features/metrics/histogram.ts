import type { Metric, Registry } from 'prom-client';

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
export class CellHistogram {
  private readonly name: string;
  private readonly cells = new Map<string, { labels: Record<string, string>; buckets: Buckets }>();

  constructor(
    registry: Registry,
    name: string,
    help: string,
    private readonly labelNames: readonly string[],
    private readonly bounds: readonly number[],
  ) {
    this.name = `understudy_${name}`;
    // prom-client's own Histogram cannot be given counts, and its registry asks for no more than this.
    const metric = { name: this.name, help, type: 'histogram' };
    const get = async () => ({ ...metric, values: [...this.samples()] });
    registry.registerMetric({ ...metric, get } as unknown as Metric);
  }

  /** Takes the labels' values in order. They must come from the config or a fixed list. */
  cell(...values: string[]): Buckets {
    const key = values.join('\n');
    let cell = this.cells.get(key);
    if (!cell) {
      const labels = Object.fromEntries(this.labelNames.map((name, index) => [name, values[index] ?? '']));
      cell = { labels, buckets: new Buckets(this.bounds) };
      this.cells.set(key, cell);
    }
    return cell.buckets;
  }

  private *samples() {
    const { name, bounds } = this;
    for (const { labels, buckets } of this.cells.values()) {
      let total = 0;
      for (const [at, count] of buckets.counts.entries()) {
        total += count;
        yield { metricName: `${name}_bucket`, labels: { ...labels, le: bounds[at] ?? '+Inf' }, value: total };
      }
      yield { metricName: `${name}_sum`, labels, value: buckets.sum };
      yield { metricName: `${name}_count`, labels, value: total };
    }
  }
}
