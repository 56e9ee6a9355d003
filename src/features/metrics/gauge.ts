import type { Registry } from 'prom-client';
import { Family, Labels } from './family.js';

/** A value, then its labels' values in order. */
export type Reading = [value: number, ...labels: string[]];

/** A gauge that is read at a scrape. Of two readings with the same labels, the first is kept. */
export class SampledGauge extends Family {
  constructor(
    registry: Registry,
    name: string,
    help: string,
    private readonly labelNames: readonly string[],
    private readonly read: () => Iterable<Reading>,
  ) {
    super(registry, name, help, 'gauge');
  }

  *samples() {
    const seen = new Set<string>();
    for (const [value, ...values] of this.read()) {
      const labels = new Labels(this.labelNames, values);
      if (!seen.has(labels.text)) yield [{ labels, value }];
      seen.add(labels.text);
    }
  }
}
