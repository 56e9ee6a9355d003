import type { Registry } from 'prom-client';
import { Family, Labels, type Sample } from './family.js';

export interface Cell {
  value: number;
}

/**
 * A counter whose series are plain numbers. Whoever counts on the hot path keeps the cell, so labels are
 * looked up once. prom-client's own `labels()` children cannot be scraped in slices, and add 4% to a small
 * request's CPU.
 */
export class CellCounter extends Family {
  private readonly cells = new Map<string, Cell & Sample>();

  constructor(
    registry: Registry,
    name: string,
    help: string,
    private readonly labelNames: readonly string[],
  ) {
    super(registry, name, help, 'counter');
    if (labelNames.length === 0) this.cell();
  }

  /** Takes the labels' values in order. */
  cell(...values: string[]): Cell {
    const key = values.join('\n');
    let cell = this.cells.get(key);
    if (!cell) {
      cell = { value: 0, labels: new Labels(this.labelNames, values) };
      this.cells.set(key, cell);
    }
    return cell;
  }

  *samples() {
    for (const cell of this.cells.values()) yield [cell];
  }
}
