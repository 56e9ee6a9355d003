import { Counter, Gauge, type Registry } from 'prom-client';

/**
 * The process, under the usual names. prom-client's default set is left out: it runs a timer and a
 * garbage-collection observer between scrapes, and `promtool check metrics` refuses three of its names.
 */
export function registerProcess(registry: Registry): void {
  const reporter =
    (Kind: typeof Counter | typeof Gauge) => (name: string, help: string, read: () => number) =>
      new Kind({
        name,
        help,
        registers: [registry],
        collect(this: Counter | Gauge) {
          this.reset();
          this.inc(read());
        },
      });
  const counter = reporter(Counter);
  const gauge = reporter(Gauge);

  counter('process_cpu_seconds_total', 'User and system CPU time.', () => {
    const { user, system } = process.cpuUsage();
    return (user + system) / 1e6;
  });
  counter('nodejs_eventloop_active_seconds_total', 'Time that the event loop was busy.', () => {
    return performance.eventLoopUtilization().active / 1000;
  });
  gauge('process_resident_memory_bytes', 'Resident memory.', () => process.memoryUsage.rss());
  gauge('nodejs_heap_size_used_bytes', 'JavaScript heap in use.', () => process.memoryUsage().heapUsed);
  gauge('process_start_time_seconds', 'Since the Unix epoch.', () =>
    Math.round(performance.timeOrigin / 1000),
  );
}
