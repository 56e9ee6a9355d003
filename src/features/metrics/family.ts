import type { Metric, Registry } from 'prom-client';

/** One line of a scrape. `suffix` and `le` are a histogram's. */
export interface Sample {
  readonly labels: Labels;
  readonly value: number;
  readonly suffix?: string;
  readonly le?: string;
}

const ESCAPES: Record<string, string> = { '\\': '\\\\', '"': '\\"', '\n': '\\n' };

/** A series' labels, spelled once. Their values must come from the config or a fixed list. */
export class Labels {
  readonly text: string;

  constructor(
    private readonly names: readonly string[],
    private readonly values: readonly string[],
  ) {
    const escaped = (value = '') => value.replace(/[\\"\n]/g, (character) => ESCAPES[character] as string);
    this.text = names.map((name, index) => `${name}="${escaped(values[index])}"`).join(',');
  }

  toObject(): Record<string, string> {
    return Object.fromEntries(this.names.map((name, index) => [name, this.values[index] ?? '']));
  }
}

/**
 * A metric whose series can be read a few at a time. prom-client's own kinds are read all at once, which
 * stalls every stream for as long as a large config's series take.
 */
export abstract class Family {
  readonly name: string;

  constructor(
    registry: Registry,
    name: string,
    readonly help: string,
    readonly type: 'counter' | 'gauge' | 'histogram',
  ) {
    this.name = `understudy_${name}`;
    registry.registerMetric(this as unknown as Metric);
  }

  /** Samples that belong together, such as a histogram's buckets, come in one array. */
  abstract samples(): Iterable<readonly Sample[]>;

  /** All that prom-client's registry asks of a metric. */
  async get() {
    const { name, help, type } = this;
    const values = [...this.samples()].flat().map(({ labels, value, suffix = '', le }) => ({
      metricName: name + suffix,
      labels: { ...labels.toObject(), ...(le && { le }) },
      value,
    }));
    return { name, help, type, values };
  }
}
