import { setImmediate as nextTurn } from 'node:timers/promises';
import { AggregatorRegistry, type Registry } from 'prom-client';

const BUDGETS = 'understudy_budget_usd';

/**
 * The registry in Prometheus's text format. The proxy serves requests between one metric and the next.
 * `hidesClients` leaves out the budgets, and sums every other metric over its `client` label.
 */
export async function* scrape(registry: Registry, hidesClients = false): AsyncGenerator<Buffer> {
  for (const metric of registry.getMetricsAsArray()) {
    const { name, labelNames = [] } = metric as { name: string; labelNames?: string[] };
    if (hidesClients && name === BUDGETS) continue;
    const source =
      hidesClients && labelNames.includes('client') ? await overAllClients(registry, name) : registry;
    if (source.getSingleMetric(name)) yield Buffer.from(`${await source.getSingleMetricAsString(name)}\n\n`);
    await nextTurn();
  }
}

/** A registry that holds this one metric, without its `client` label. */
async function overAllClients(registry: Registry, name: string): Promise<Registry> {
  const metric = await registry.getSingleMetric(name)?.get();
  const values = metric?.values.map(({ labels: { client, ...labels }, ...sample }) => ({
    ...sample,
    labels,
  }));
  // Aggregation adds up the samples whose labels are the same.
  return AggregatorRegistry.aggregate([[{ ...metric, values }]]) as Registry;
}
