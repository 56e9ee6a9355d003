// Merges the workers' metrics into those of one proxy.
import { mergeBy, type Some } from '../core/groups.js';
import { TARGET_STATES } from '../features/health/merge.js';

interface Sample {
  readonly value: number;
  readonly labels: Record<string, string | number | undefined>;
  /** Tells a histogram's buckets, sum and count apart. */
  readonly metricName?: string;
}

/** A metric as prom-client gives it in JSON. */
export interface Metric {
  readonly name: string;
  readonly help: string;
  readonly type: string;
  readonly values: readonly Sample[];
}

type Rule = (values: number[], sample: Sample) => number;

const sum = (values: number[]) => values.reduce((total, value) => total + value, 0);
const mean: Rule = (values) => sum(values) / values.length;
const highest = (values: number[]) => Math.max(...values);
const lowest: Rule = (values) => Math.min(...values);

/** Counts add up. Most gauges show shared state, so the highest reading stands. These are the exceptions. */
const RULES: Record<string, Rule> = {
  understudy_requests_in_flight: sum,
  understudy_requests_waiting: sum,
  understudy_max_in_flight: sum,
  understudy_buffered_bytes: sum,
  understudy_max_buffered_bytes: sum,
  understudy_cache_bytes: sum,
  understudy_queue_depth: sum,
  // A worker knows only its own running requests, but hears the whole minute's use from Redis.
  understudy_provider_limit_used: (values, { labels }) =>
    labels.limit === 'max_concurrent' ? sum(values) : highest(values),
  understudy_keys_ready: lowest,
  understudy_redis_up: lowest,
  // Every worker counts each loss.
  understudy_primary_losses_total: highest,
  process_resident_memory_bytes: sum,
  process_start_time_seconds: lowest,
  nodejs_heap_size_used_bytes: sum,
  // Its rate then nears 1 when all the workers are busy, as it does for one process.
  nodejs_eventloop_active_seconds_total: mean,
};

export function mergeMetrics(workers: readonly (readonly Metric[])[]): Metric[] {
  return merge(workers, ({ name, type }) => RULES[name] ?? (type === 'gauge' ? highest : sum)).map(
    (metric) => (metric.name === 'understudy_target_state' ? withOneStateEach(metric) : metric),
  );
}

/** A target's state is a label, and must be the one that the status page shows. */
function withOneStateEach(metric: Metric): Metric {
  const targetOf = ({ labels: { route, provider, model } }: Sample) =>
    JSON.stringify([route, provider, model]);
  const rank = ({ labels }: Sample) => (TARGET_STATES as unknown[]).indexOf(labels.state);
  const weightiest = (states: Some<Sample>) => states.sort((a, b) => rank(a) - rank(b))[0];
  return { ...metric, values: mergeBy(metric.values, targetOf, weightiest) };
}

/**
 * The metrics of one worker, and of those that it replaced. Prometheus takes a counter that falls for one that began
 * again at 0, so a worker's counts outlive it.
 */
export class WorkerMetrics {
  /** What the running worker last reported. */
  latest: readonly Metric[] = [];
  private inherited: readonly Metric[] = [];

  read(): Metric[] {
    return merge([this.latest, this.inherited], () => sum);
  }

  workerEnded(): void {
    this.inherited = this.read().filter(({ type }) => type !== 'gauge');
    this.latest = [];
  }
}

function merge(sets: readonly (readonly Metric[])[], ruleOf: (metric: Metric) => Rule): Metric[] {
  const nameOf = ({ name }: Metric) => name;
  const seriesOf = ({ metricName, labels }: Sample) => `${metricName} ${JSON.stringify(labels)}`;
  return mergeBy(sets.flat(), nameOf, (copies) => {
    const rule = ruleOf(copies[0]);
    const samples = copies.flatMap(({ values }) => values);
    const values = mergeBy(samples, seriesOf, (series) => {
      const readings = series.map(({ value }) => value);
      return { ...series[0], value: rule(readings, series[0]) };
    });
    return { ...copies[0], values };
  });
}
