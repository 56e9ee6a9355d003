// Two replicas serve faulty providers, a real Prometheus scrapes them, and the dashboard's queries are put to it.
import { spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { DASHBOARD_FILE } from '../../../deploy/grafana/dashboard.js';
import { eventually, findProgram, freePort, scratchFolder, startProgram } from '../../support/process.js';
import { ADMIN_KEY, startProxy } from '../../support/proxy.js';
import { answers, breaksAfter, isDown, refuses, rejectsKey, startUpstream } from '../../support/upstream.js';
import { startPrometheus } from './prometheus.js';

const PROMETHEUS = findProgram('prometheus');
const PROMTOOL = findProgram('promtool');
const REDIS = findProgram('redis-server');
const DASHBOARD = JSON.parse(readFileSync(DASHBOARD_FILE, 'utf8'));
const DOCS = readFileSync(new URL('../../../docs/metrics.md', import.meta.url), 'utf8');

const CLIENT_KEY = 'client-key-0123456789';
const DEAD_KEY = 'sk-dead-0123456789';
const PRICE = { input: 2000, output: 8000 };
const USAGE = { prompt_tokens: 30, completion_tokens: 10, prompt_tokens_details: { cached_tokens: 20 } };
const HISTORY = Array.from({ length: 101 }, (_, turn) => ({
  role: turn % 2 ? 'assistant' : 'user',
  content: `This is turn ${turn}. It goes on for a while, and says rather little as it does so.`,
}));

/** Fills in what Grafana would. */
const filledIn = (expr, { route = '.*', provider = '.*' } = {}) =>
  expr
    .replaceAll('$route', route)
    .replaceAll('$provider', provider)
    .replaceAll('$__rate_interval', '5s')
    .replaceAll('$__range', '1h');

/** Providers that keep their own count of the calls that they served and failed. */
async function startProviders() {
  const providers = { primaryIsDown: false, served: 0, failed: 0 };
  const counted = (count, script) => (call, response) => {
    providers[count]++;
    return script(call, response);
  };
  const serves = counted('served', answers('All is well here.', { usage: USAGE }));
  const primary = await startUpstream((call, response) => {
    const asked = call.body.messages.at(-1).content;
    if (call.key === DEAD_KEY) return counted('failed', rejectsKey)(call, response);
    if (providers.primaryIsDown) return counted('failed', isDown)(call, response);
    if (asked === 'a mistake') return refuses(400, 'Bad input.')(call, response);
    return (asked === 'break off' ? counted('failed', breaksAfter('Half of ')) : serves)(call, response);
  });
  const backup = await startUpstream((call, response) =>
    setTimeout(serves, call.body.messages.at(-1).content === 'slowly' ? 5 : 0, call, response),
  );
  return Object.assign(providers, { primary, backup });
}

function configOf({ primary, backup }, redisPort) {
  const target = (provider, more) => ({ provider, model: `${provider}-model`, price: PRICE, ...more });
  return {
    providers: {
      primary: { base_url: primary.url, keys: [DEAD_KEY, 'sk-good-0123456789'] },
      backup: { base_url: backup.url, max_concurrent: 1, tpm: 1_000_000 },
    },
    defaults: { retry: { attempts: 1 }, breaker: { failures: 3, cooldown: '300ms' } },
    routes: {
      // Its failures would degrade the primary, which would then not be tried.
      chat: { targets: [target('primary'), target('backup')], slow: false },
      sluggish: { targets: [target('backup')], slow: { first_token: '1ms' } },
      drilled: [target('primary', { chaos: { rate: 1, faults: ['overloaded'] } }), target('backup')],
      small: { targets: [target('backup', { context_window: 1000 })], compression: 'extractive' },
      cached: { targets: [target('backup')], cache: { ttl: '1m' } },
      unpriced: ['backup/a-model-of-our-own'],
    },
    clients: {
      web: {
        key: CLIENT_KEY,
        routes: ['chat', 'sluggish', 'drilled', 'small', 'cached'],
        budget: { usd: 500, per: 'day' },
      },
      lab: { key: `lab-${CLIENT_KEY}` },
    },
    admin_key: ADMIN_KEY,
    ledger: join(scratchFolder(), 'usage.db'),
    redis: `redis://127.0.0.1:${redisPort}`,
  };
}

/** Sends every kind of call, through an outage and out of it. Returns what the callers counted. */
async function sendTraffic(replicas, providers, untilScraped) {
  const counted = { all: 0, success: 0, failed: 0, saved: 0, injected: 0 };
  async function call(model, { say = 'Hello', key = CLIENT_KEY, ...body } = {}) {
    const reply = await replicas[counted.all++ % replicas.length].chat(
      { model, messages: [{ role: 'user', content: say }], ...body },
      { headers: { authorization: `Bearer ${key}` } },
    );
    const { 'x-understudy-failures': failures, 'x-understudy-provider': provider } = reply.headers;
    const isWhole = reply.finish === 'stop' && !reply.error;
    const leftPrimary = ['chat', 'drilled'].includes(model) && provider !== 'primary';
    if (isWhole) counted.success++;
    else if (reply.status === 200 || reply.status >= 429) counted.failed++;
    if (isWhole && (failures || leftPrimary)) counted.saved++;
    if (model === 'drilled' && failures?.includes('overloaded')) counted.injected++;
    return provider;
  }
  for (let round = 0; round < 12; round++) {
    providers.primaryIsDown = round >= 3 && round < 6;
    // However long its breaker stays open, the primary is restored before the traffic ends.
    if (round === 6) await eventually(async () => expect(await call('chat')).toBe('primary'), 20_000);
    await Promise.all([
      ...[false, true, false, true, true].map((stream) => call('chat', { stream })),
      call('chat', { say: 'a mistake' }),
      call('drilled'),
      ...[1, 2].map(() => call('sluggish', { say: 'slowly', stream: true })),
      call('small', { messages: HISTORY }),
      call('cached'),
      call('unpriced', { key: `lab-${CLIENT_KEY}` }),
      call('no-such-route'),
    ]);
    await call('chat', { say: 'break off', stream: true });
    // Rates need the traffic to span several scrapes.
    if (round % 2 === 1) await untilScraped(counted.all);
  }
  return counted;
}

test.skipIf(!PROMETHEUS || !PROMTOOL || !REDIS)(
  "the dashboard's queries all return data, and its headline is what callers counted",
  { timeout: 90_000 },
  async () => {
    const redisPort = await freePort();
    const flags = ['--bind', '127.0.0.1', '--port', String(redisPort), '--save', ''];
    const redis = startProgram(REDIS, flags, { cwd: scratchFolder() });
    await eventually(() => expect(redis.output()).toMatch(/ready to accept/i));
    const providers = await startProviders();
    const replicas = await Promise.all([1, 2].map(() => startProxy(configOf(providers, redisPort))));
    const prometheus = await startPrometheus(
      PROMETHEUS,
      replicas.map(({ url }) => url),
    );
    const sees = (query, values) =>
      eventually(async () => expect(await prometheus.now(query)).toEqual(values), 40_000);
    await sees('up', [1, 1]);

    const counted = await sendTraffic(replicas, providers, (all) =>
      sees('sum(understudy_requests_total)', [all]),
    );
    expect(Math.min(...Object.values(counted))).toBeGreaterThan(0);
    await sees('sum(understudy_requests_total{outcome="failed"})', [counted.failed]);
    await sees('sum(understudy_requests_saved_total)', [counted.saved]);
    await sees('sum(understudy_injected_failures_total)', [counted.injected]);
    await sees('count(ALERTS{alertname="UnderstudyKeyDead", provider="primary", alertstate="firing"})', [1]);

    const headline = async (title, choices) => {
      const [{ expr }] = DASHBOARD.panels.find((panel) => panel.title === title).targets;
      return (await prometheus.now(filledIn(expr, choices)))[0];
    };
    const figures = {
      'Success, as callers saw it': counted.success / (counted.success + counted.failed),
      'Success, as providers gave it':
        providers.served / (providers.served + providers.failed + counted.injected),
      'Requests saved': counted.saved,
      'Requests failed': counted.failed,
      Requests: counted.all,
    };
    // increase() stretches a count to the present, so it is exact only just after a scrape.
    for (const [title, figure] of Object.entries(figures))
      await eventually(async () =>
        expect(Math.abs((await headline(title)) / figure - 1), title).toBeLessThan(0.03),
      );
    expect(await headline('Success, as callers saw it', { route: 'drilled' })).toBe(1);
    expect(await headline('Success, as providers gave it', { provider: 'backup' })).toBe(1);

    for (const { title, targets = [] } of DASHBOARD.panels) {
      for (const { expr, instant } of targets) {
        const values = await prometheus[instant ? 'now' : 'lately'](filledIn(expr));
        expect.soft(values.some(Number.isFinite), `${title}: ${expr}`).toBe(true);
      }
    }
    for (const { name, query } of DASHBOARD.templating.list.filter(({ type }) => type === 'query')) {
      const [, metric, label] = query.match(/^label_values\((\w+), (\w+)\)$/);
      const choices = await prometheus.api(`label/${label}/values`, { 'match[]': metric });
      expect(choices).toContain({ route: 'chat', provider: 'backup' }[name]);
    }

    // With every feature on, this is also the place to hold the rules and the docs to the real names.
    const exported = Object.keys(await prometheus.api('metadata'));
    expect(exported.filter((name) => !DOCS.includes(`\`${name.replace('understudy_', '')}\``))).toEqual([]);
    const rules = (await prometheus.api('rules')).groups.flatMap((group) => group.rules);
    expect(rules.filter(({ health }) => health !== 'ok')).toEqual([]);
    const stored = await prometheus.api('label/__name__/values');
    const used = rules.flatMap(({ query }) => query.match(/understudy_\w+/g) ?? []);
    expect(used.filter((name) => !stored.includes(name))).toEqual([]);
    expect(await lintOf(replicas[0])).toBe('');
  },
);

async function lintOf({ url }) {
  const input = await (await fetch(`${url}/metrics`)).text();
  const { status, stdout, stderr } = spawnSync(PROMTOOL, ['check', 'metrics'], { input });
  return `${status || ''}${stdout}${stderr}`;
}
