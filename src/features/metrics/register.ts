// Registers prom-client's metrics under our prefix. A label's values must come from the config or a fixed list.
import { Counter, Gauge, Histogram, type Registry } from 'prom-client';

export type CounterSeries = Counter.Internal;
export type HistogramSeries = Pick<Histogram.Internal<string>, 'observe'>;

/**
 * Finds a metric's series by its labels' values, in order. A new series begins at 0, since Prometheus cannot
 * see the rise of one that is born at 1. Code on the hot path keeps the series that it finds.
 */
export type SeriesFinder<Series> = (...values: string[]) => Series;

/** A gauge's value, and then its labels' values in order. */
export type Reading = [value: number, ...labels: string[]];

interface Description {
  readonly name: string;
  readonly help: string;
  readonly labelNames?: readonly string[];
}

const optionsOf = (registry: Registry, { name, help, labelNames = [] }: Description) => ({
  name: `understudy_${name}`,
  help,
  labelNames,
  registers: [registry],
});

export function registerCounter(registry: Registry, description: Description): SeriesFinder<CounterSeries> {
  const counter = new Counter(optionsOf(registry, description));
  return madeOnce((...values) => {
    const series = counter.labels(...values);
    series.inc(0);
    return series;
  });
}

export function registerHistogram(
  registry: Registry,
  description: Description,
  buckets: number[],
): SeriesFinder<HistogramSeries> {
  const options = optionsOf(registry, description);
  const histogram = new Histogram({ ...options, buckets });
  return madeOnce((...values) => {
    const labels = Object.fromEntries(options.labelNames.map((name, at) => [name, values[at] as string]));
    histogram.zero(labels);
    const series = histogram.labels(labels);
    // A clock that was set back must not make the sum fall, which Prometheus would read as a restart.
    return { observe: (value) => series.observe(Math.max(0, value)) };
  });
}

/** The gauge is read at each scrape. Of two readings with the same labels, it keeps the first. */
export function registerGauge(
  registry: Registry,
  description: Description,
  read: () => Iterable<Reading>,
): void {
  new Gauge({
    ...optionsOf(registry, description),
    collect() {
      this.reset();
      const seen = new Set<string>();
      for (const [value, ...values] of read()) {
        const key = values.join('\n');
        if (!seen.has(key)) this.labels(...values).set(value);
        seen.add(key);
      }
    },
  });
}

function madeOnce<Series>(make: SeriesFinder<Series>): SeriesFinder<Series> {
  const made = new Map<string, Series>();
  return (...values) => {
    const key = values.join('\n');
    const series = made.get(key) ?? make(...values);
    made.set(key, series);
    return series;
  };
}
