// Counters are summed over replicas. What replicas each have a view of (keys, breakers) takes the worst view.

export const ROUTE = 'route=~"$route"';
export const PROVIDER = 'provider=~"$provider"';
export const TARGET = `${ROUTE}, ${PROVIDER}`;

export const series = (name, ...filters) =>
  `understudy_${name}${filters.length > 0 ? `{${filters.join(', ')}}` : ''}`;

const sum = (expr, by) => (by ? `sum by (${by}) (${expr})` : `sum(${expr})`);

/** Per second, at each moment. */
export const rate = (counter, by) => sum(`rate(${counter}[$__rate_interval])`, by);

/** In all, over the dashboard's time range. */
export const total = (counter, by) => sum(`increase(${counter}[$__range])`, by);

/** Most series stay at zero, and would crowd the legend. This keeps those that moved in the time range. */
export const activeRate = (counter, by) =>
  `${rate(counter, by)} and ${sum(`increase(${counter}[$__range] @ end())`, by)} > 0`;

export const quantile = (share, histogram, filter, by) =>
  `histogram_quantile(${share}, ${rate(series(`${histogram}_bucket`, filter), `le, ${by}`)})`;

/** A process's metric, for the proxy's processes alone, whatever their job is called. */
export const ofProxies = (expr) => `${expr} and on (job, instance) ${series('max_in_flight')}`;

/** `over` is `rate` or `total`. A caller's mistake, or a caller who left, counts for nothing. */
export function callersSuccess(over) {
  const requests = (outcomes) => over(series('requests_total', ROUTE, `outcome=~"${outcomes}"`));
  return `${requests('success')} / ${requests('success|failed')}`;
}

const NO_FAULT_OF_THEIRS = [
  'cancelled',
  'bad_request',
  'content_policy',
  'context_overflow',
  'payload_too_large',
  'reply_too_large',
  'output_cap',
  'unsupported_parameter',
  'thinking_exhausted',
  'unproven_join',
];

export function providersSuccess(over, by) {
  const attempts = (filter) => over(series('attempts_total', TARGET, filter), by);
  return `${attempts('result="ok"')} / ${attempts(`result!~"${NO_FAULT_OF_THEIRS.join('|')}"`)}`;
}
