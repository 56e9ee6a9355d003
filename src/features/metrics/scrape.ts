import { setImmediate as nextTurn } from 'node:timers/promises';
import type { Registry } from 'prom-client';

/** The registry in Prometheus's text format. The proxy serves requests between one metric and the next. */
export async function* scrape(registry: Registry): AsyncGenerator<Buffer> {
  for (const { name } of registry.getMetricsAsArray()) {
    yield Buffer.from(`${await registry.getSingleMetricAsString(name)}\n\n`);
    await nextTurn();
  }
}
