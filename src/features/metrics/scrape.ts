import { setImmediate as nextTurn } from 'node:timers/promises';
import type { Registry } from 'prom-client';
import { Family, type Sample } from './family.js';

const SLICE_CHARS = 64 * 2 ** 10;

/** The registry in Prometheus's text format. Calls are served between one slice and the next. */
export async function* scrape(registry: Registry): AsyncGenerator<Buffer> {
  let text = '';
  for (const metric of registry.getMetricsAsArray() as { name: string }[]) {
    if (!(metric instanceof Family)) {
      text += `${await registry.getSingleMetricAsString(metric.name)}\n\n`;
      continue;
    }
    text += `# HELP ${metric.name} ${metric.help}\n# TYPE ${metric.name} ${metric.type}\n`;
    for (const samples of metric.samples()) {
      for (const sample of samples) text += lineOf(metric.name, sample);
      if (text.length < SLICE_CHARS) continue;
      yield Buffer.from(text);
      text = '';
      await nextTurn();
    }
    text += '\n';
  }
  yield Buffer.from(text);
}

function lineOf(name: string, { labels: { text }, value, suffix = '', le }: Sample): string {
  const labels = le ? `${text}${text && ','}le="${le}"` : text;
  return `${name}${suffix}${labels && `{${labels}}`} ${value}\n`;
}
