import { Counter, type Registry } from 'prom-client';

export interface Cell {
  value: number;
}

/**
 * A counter whose series are plain numbers. Whoever counts on the hot path keeps the cell, so labels are
 * looked up once, and prom-client sees them only at a scrape. Its own `labels()` children, for counters and
 * histograms together, add about 6% to a small request's CPU.
 */
export class CellCounter {
  private readonly cells = new Map<string, Cell & { labels: Record<string, string> }>();

  constructor(
    registry: Registry,
    name: string,
    help: string,
    private readonly labelNames: readonly string[],
  ) {
    const { cells } = this;
    new Counter({
      name: `understudy_${name}`,
      help,
      labelNames,
      registers: [registry],
      collect() {
        this.reset();
        for (const { labels, value } of cells.values()) this.inc(labels, value);
      },
    });
  }

  /** Takes the labels' values in order. They must come from the config or a fixed list. */
  cell(...values: string[]): Cell {
    const key = values.join('\n');
    let cell = this.cells.get(key);
    if (!cell) {
      const labels = Object.fromEntries(this.labelNames.map((name, index) => [name, values[index] ?? '']));
      cell = { value: 0, labels };
      this.cells.set(key, cell);
    }
    return cell;
  }
}
