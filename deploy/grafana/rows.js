// What the dashboard shows. Each section is a list of lines, and the panels of a line share its width.
import { graph, stat, timeline } from './panels.js';
import {
  activeRate,
  callersSuccess,
  ofProxies,
  PROVIDER,
  providersSuccess,
  quantile,
  ROUTE,
  rate,
  series,
  TARGET,
  total,
} from './promql.js';

const SUCCESS = { unit: 'percentunit', decimals: 2, colours: ['red', [0.95, 'orange'], [0.99, 'green']] };
const SHARE = { unit: 'percentunit', max: 1 };
const SECONDS = { unit: 's' };
const COUNT = { unit: 'short' };
const NO_LIMITS = 'No provider has limits';
const NO_PRICES = 'No ledger or price is configured';
const NO_CACHE = 'No route has a cache';

const callers = [
  [
    stat(
      'Success, as callers saw it',
      'Whole answers, out of whole answers and failures.',
      callersSuccess(total),
      SUCCESS,
    ),
    stat(
      'Success, as providers gave it',
      "Upstream calls that succeeded, leaving out cancelled calls and callers' mistakes. A drill's failures count.",
      providersSuccess(total),
      SUCCESS,
    ),
    stat(
      'Requests saved',
      'They succeeded although an attempt failed, or their primary was out.',
      total(series('requests_saved_total', ROUTE)),
      { colours: ['blue'] },
    ),
    stat(
      'Requests failed',
      'The caller got an error that was not its own mistake.',
      total(series('requests_total', ROUTE, 'outcome="failed"')),
      { colours: ['green', [0.5, 'red']] },
    ),
    stat(
      'Callers who gave up',
      'They left before they had been sent anything.',
      total(series('requests_abandoned_total', ROUTE)),
      { colours: ['green', [0.5, 'orange']] },
    ),
    stat('Requests', 'All of them, in the time range.', total(series('requests_total', ROUTE))),
    stat(
      'Routes off their primary',
      'Now: the primary has an open breaker, or no ready key.',
      `sum(max by (route) (${series('off_primary', ROUTE)}))`,
      { colours: ['green', [1, 'orange']] },
    ),
  ],
  [
    graph(
      'Success rate',
      'The gap between the lines is what the proxy absorbs.',
      { callers: callersSuccess(rate), providers: providersSuccess(rate) },
      { ...SHARE, line: 0.95 },
    ),
    graph(
      'Requests by outcome',
      'A stream that ends in an error event has failed.',
      { '{{outcome}}': activeRate(series('requests_total', ROUTE), 'outcome') },
      { stacked: true },
    ),
  ],
];

const failures = [
  [
    graph(
      'Failures by reason',
      'Upstream calls that failed.',
      {
        '{{provider}}: {{result}}': activeRate(
          series('attempts_total', TARGET, 'result!~"ok|cancelled"'),
          'provider, result',
        ),
      },
      { stacked: true },
    ),
    graph(
      'Success by target',
      'As each provider and model gave it.',
      { '{{provider}}/{{model}}': providersSuccess(rate, 'provider, model') },
      SHARE,
    ),
    graph(
      'Injected by drills',
      'The failures that `chaos` made up.',
      { '{{provider}}: {{reason}}': rate(series('injected_failures_total', TARGET), 'provider, reason') },
      { stacked: true, empty: 'No drill is on' },
    ),
  ],
  [
    timeline(
      'Brown-outs',
      'Targets that are doing far worse than their usual. Fallbacks shows who stands in.',
      {
        '{{route}}: {{provider}}/{{model}}': `max by (route, provider, model) (${series('degraded', TARGET)})`,
      },
      [
        ['as usual', 'green'],
        ['degraded', 'orange'],
      ],
    ),
    graph(
      'Degraded: usual against now',
      'Seconds to the first token, tokens a second, or the share of failures.',
      Object.fromEntries(
        ['usual', 'current'].map((part) => [
          `{{provider}}/{{model}}: {{symptom}}, ${part}`,
          `max by (provider, model, symptom) (${series(`degradation_${part}`, TARGET)})`,
        ]),
      ),
      { ...COUNT, empty: 'No target is degraded' },
    ),
  ],
  [
    graph(
      'Targets by state',
      'As on the status page. A fallback that is untested is not known to work.',
      {
        '{{state}}': `count by (state) (max by (route, provider, model, state) (${series('target_state', TARGET)}))`,
      },
      COUNT,
    ),
    graph(
      'Callers who are waiting',
      'They have been sent nothing for 10 s or more.',
      { '{{route}}': `sum by (route) (${series('requests_waiting', ROUTE)})` },
      COUNT,
    ),
  ],
  [
    timeline(
      'Breakers',
      'The worst state on any replica.',
      {
        '{{route}}: {{provider}}/{{model}}': `max by (route, provider, model) (${series('breaker_state', TARGET)})`,
      },
      [
        ['closed', 'green'],
        ['due a probe', 'yellow'],
        ['open', 'red'],
      ],
    ),
    timeline(
      'Primaries',
      'A primary is out while its breaker is open, or it has no ready key.',
      { '{{route}}': `max by (route) (${series('off_primary', ROUTE)})` },
      [
        ['serving', 'green'],
        ['out', 'orange'],
      ],
    ),
  ],
  [
    graph(
      'Keys ready',
      'The fewest that any replica has.',
      { '{{provider}}/{{model}}': `min by (provider, model) (${series('keys_ready', PROVIDER)})` },
      COUNT,
    ),
    graph(
      'Keys in cooldown',
      'The most on any replica, for any one model.',
      { '{{provider}}: {{reason}}': `max by (provider, reason) (${series('keys_resting', PROVIDER)}) > 0` },
      COUNT,
    ),
  ],
];

const recovery = [
  [
    graph(
      'Fallbacks',
      'Moves to a later target, those past a skipped primary included.',
      { '{{route}} → {{to}}: {{reason}}': activeRate(series('fallbacks_total', ROUTE), 'route, to, reason') },
      { stacked: true },
    ),
    graph(
      'Saved and recovered',
      'Requests saved, and breakers that closed again.',
      {
        'saved on {{route}}': activeRate(series('requests_saved_total', ROUTE), 'route'),
        '{{provider}}/{{model}} recovered': activeRate(series('restores_total', TARGET), 'provider, model'),
      },
      { unit: 'ops' },
    ),
  ],
  [
    graph(
      'Rescues',
      'Uses of each.',
      { '{{route}}: {{rescue}}': activeRate(series('rescues_total', ROUTE), 'route, rescue') },
      { unit: 'ops', stacked: true },
    ),
    graph(
      'Prompt kept by compression',
      'The mean, over the requests that were compressed.',
      {
        '{{route}}': `${rate(series('compression_ratio_sum', ROUTE), 'route')} / ${rate(series('compression_ratio_count', ROUTE), 'route')}`,
      },
      { ...SHARE, line: 0.5, empty: 'No route compresses' },
    ),
  ],
];

const spread = (histogram, filter, by, legend) => ({
  [`${legend} p50`]: quantile(0.5, histogram, filter, by),
  [`${legend} p95`]: quantile(0.95, histogram, filter, by),
});
const byRoute = (histogram) => spread(histogram, ROUTE, 'route', '{{route}}');
const byTarget = (histogram) => spread(histogram, TARGET, 'provider, model', '{{provider}}/{{model}}');

const latency = [
  [
    graph(
      'First token, for callers',
      'Streams only, with every wait and failed attempt before it.',
      byRoute('first_token_seconds'),
      { ...SECONDS, line: 5 },
    ),
    graph(
      'First token, by target',
      'From the start of the attempt that gave it.',
      byTarget('attempt_first_token_seconds'),
      SECONDS,
    ),
  ],
  [
    graph(
      'Duration, for callers',
      'Requests of every outcome, to their end.',
      byRoute('request_duration_seconds'),
      SECONDS,
    ),
    graph('Duration, by target', 'Attempts that succeeded.', byTarget('attempt_duration_seconds'), SECONDS),
  ],
];

const queues = [
  [
    graph(
      'Queue depth',
      "Requests waiting for room in a provider's limits.",
      { '{{provider}}': `sum by (provider) (${series('queue_depth', PROVIDER)})` },
      { ...COUNT, empty: NO_LIMITS },
    ),
    graph(
      'Queue wait',
      'Of the requests that had to wait.',
      spread('queue_wait_seconds', PROVIDER, 'provider', '{{provider}}'),
      { ...SECONDS, empty: NO_LIMITS },
    ),
    graph(
      'Limits in use',
      'On the replica that is closest to each limit.',
      {
        '{{provider}} {{limit}}': `max by (provider, limit) (${series('provider_limit_used', PROVIDER)} / ${series('provider_limit', PROVIDER)})`,
      },
      { unit: 'percentunit', line: 0.8, empty: NO_LIMITS },
    ),
  ],
];

const tokens = [
  [
    graph(
      'Tokens a minute',
      'Reported or estimated, with those of attempts that were thrown away.',
      {
        '{{provider}}/{{model}} {{kind}}': `60 * (${activeRate(series('tokens_total', TARGET), 'provider, model, kind')})`,
      },
      { ...COUNT, stacked: true },
    ),
    graph(
      'Cached and reasoning tokens a minute',
      'They are part of the prompt and completion tokens.',
      {
        '{{provider}} {{kind}}': `60 * (${activeRate(series('token_details_total', TARGET), 'provider, kind')})`,
      },
      COUNT,
    ),
  ],
];

const cost = (...filters) => series('cost_usd_total', TARGET, ...filters);
const DOLLARS = { unit: 'currencyUSD', decimals: 2 };
const HOURLY = { unit: 'currencyUSD', stacked: true, empty: NO_PRICES };

const spend = [
  [
    stat('Spent', 'In the time range.', total(cost()), DOLLARS),
    stat(
      'Spent on recovery',
      'The part that went on failures and rescues.',
      total(cost('purpose="recovery"')),
      DOLLARS,
    ),
    stat(
      'Unpriced tokens',
      'Their model has no price, so they are missing from the spend.',
      `${total(series('unpriced_tokens_total', TARGET))} or 0 * ${total(cost())}`,
      { colours: ['green', [0.5, 'orange']] },
    ),
  ],
  [
    graph(
      'Dollars an hour, by target',
      'At the current rate.',
      { '{{provider}}/{{model}}': `3600 * (${activeRate(cost(), 'provider, model')})` },
      HOURLY,
    ),
    graph(
      'Dollars an hour, by client',
      'At the current rate.',
      { '{{client}}': `3600 * (${activeRate(cost(), 'client')})` },
      HOURLY,
    ),
    graph(
      'Budgets spent',
      'Of this day or month, on the replica that knows of the most.',
      { '{{client}}': `max by (client) (${series('budget_spent_usd')} / ${series('budget_usd')})` },
      { unit: 'percentunit', line: 0.9, empty: 'No client has a budget' },
    ),
  ],
  [
    graph(
      'Cache',
      'Requests on routes that have one.',
      { '{{result}}': activeRate(series('cache_requests_total', ROUTE), 'result') },
      { stacked: true, empty: NO_CACHE },
    ),
    graph(
      'Cache size',
      "In each replica's memory.",
      { '{{instance}}': series('cache_bytes') },
      { unit: 'bytes', empty: NO_CACHE },
    ),
  ],
];

const proxy = [
  [
    graph('In flight', 'On all replicas.', { requests: `sum(${series('requests_in_flight')})` }, COUNT),
    graph(
      'Turned away',
      'Shed (`proxy_overloaded`, `queue_full`), or refused before any upstream call.',
      { '{{code}}': activeRate(series('requests_turned_away_total'), 'code') },
      { stacked: true },
    ),
    graph(
      'Load',
      "Each replica's use of its own limits, and of its one event loop.",
      {
        '{{instance}} max_in_flight': `${series('requests_in_flight')} / ${series('max_in_flight')}`,
        '{{instance}} max_buffered': `${series('buffered_bytes')} / ${series('max_buffered_bytes')}`,
        '{{instance}} event loop': ofProxies('rate(nodejs_eventloop_active_seconds_total[$__rate_interval])'),
      },
      { unit: 'percentunit' },
    ),
  ],
  [
    graph(
      'Memory',
      'Resident.',
      { '{{instance}}': ofProxies('process_resident_memory_bytes') },
      { unit: 'bytes' },
    ),
    timeline(
      'Redis',
      'A replica that has lost it goes on alone.',
      { '{{instance}}': series('redis_up') },
      [
        ['down', 'red'],
        ['up', 'green'],
      ],
      { empty: 'Redis is not configured' },
    ),
    graph(
      "The proxy's own errors",
      'The log says more of each.',
      {
        bugs: rate(series('internal_errors_total')),
        Redis: rate(series('redis_errors_total')),
        'ledger writes': rate(series('ledger_errors_total')),
        'ledger rows dropped': rate(series('ledger_dropped_rows_total')),
      },
      { unit: 'ops' },
    ),
  ],
];

export const SECTIONS = {
  'Are callers being served?': callers,
  'What is broken?': failures,
  'What is the proxy doing about it?': recovery,
  Latency: latency,
  'Queues and limits': queues,
  Tokens: tokens,
  'Spend and cache': spend,
  'The proxy itself': proxy,
};
