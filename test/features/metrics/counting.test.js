import { spawnSync } from 'node:child_process';
import { Registry } from 'prom-client';
import { describe, expect, test } from 'vitest';
import { resolveConfig } from '../../../src/config/index.js';
import { Health } from '../../../src/features/health/index.js';
import { metrics } from '../../../src/features/metrics/index.js';
import { registerHistogram } from '../../../src/features/metrics/register.js';
import { scrape as scrapeOf } from '../../../src/features/metrics/scrape.js';
import { State } from '../../../src/state/state.js';
import { eventually, findProgram } from '../../support/process.js';
import { startChain, startProxy } from '../../support/proxy.js';
import {
  answers,
  breaksAfter,
  hangs,
  inOrder,
  isDown,
  refuses,
  rejectsKey,
  startUpstream,
  throttles,
} from '../../support/upstream.js';

const promtool = findProgram('promtool');
const fine = answers('All is well.');
const ONE_TRY = { retry: { attempts: 1 } };
const scrape = async ({ url }) => (await fetch(`${url}/metrics`)).text();

async function startRoutes(routes) {
  const { url } = await startUpstream(fine);
  return startProxy({ providers: { a: { base_url: url } }, routes });
}

/** A clock that runs, and can be put forward. */
function movableClock() {
  let ahead = 0;
  return {
    clock: () => Date.now() + ahead,
    skip(ms) {
      ahead += ms;
    },
  };
}

describe('requests', () => {
  test('are counted by outcome, and a stream that ends in an error has failed', async () => {
    const { proxy } = await startChain({
      a: inOrder(fine, refuses(400, 'Bad input.'), breaksAfter('Half of ')),
    });
    await proxy.chat();
    await proxy.chat();
    await proxy.chat({ stream: true });
    for (const outcome of ['success', 'client_error', 'failed'])
      expect(await proxy.metric('requests_total', { route: 'chat', outcome })).toBe(1);
    expect(await proxy.metric('request_duration_seconds_count', { route: 'chat' })).toBe(3);
    expect(await proxy.metric('requests_saved_total')).toBe(0);
  });

  test('that skip a primary in cooldown still count as fallbacks, and as saved', async () => {
    const { proxy, a } = await startChain({ a: throttles(60), b: fine });
    await proxy.chat();
    await proxy.chat();
    expect(a.calls).toHaveLength(1);
    const move = { route: 'chat', from: 'a/a-model', to: 'b/b-model', reason: 'rate_limit' };
    expect(await proxy.metric('fallbacks_total', move)).toBe(2);
    expect(await proxy.metric('requests_saved_total', { route: 'chat' })).toBe(2);
    expect(await proxy.metric('attempts_total', { provider: 'a', result: 'rate_limit' })).toBe(1);
    expect(await proxy.metric('off_primary', { route: 'chat' })).toBe(1);
  });

  test('that are shed or malformed are counted by code', async () => {
    const { proxy, a } = await startChain({ a: hangs }, { top: { limits: { max_in_flight: 1 } } });
    await proxy.chat({ model: 'no-such-route' });
    const leaving = new AbortController();
    const held = proxy.chat({}, { signal: leaving.signal }).catch(() => {});
    await eventually(() => expect(a.calls).toHaveLength(1));
    expect((await proxy.chat()).status).toBe(503);
    expect(await proxy.metric('requests_in_flight')).toBe(1);
    expect(await proxy.metric('requests_turned_away_total', { code: 'proxy_overloaded' })).toBe(1);
    expect(await proxy.metric('requests_turned_away_total', { code: 'model_not_found' })).toBe(1);
    expect(await proxy.metric('requests_total', { route: 'none', outcome: 'failed' })).toBe(1);
    leaving.abort();
    await held;
    await eventually(async () =>
      expect(await proxy.metric('requests_total', { outcome: 'cancelled' })).toBe(1),
    );
  });

  test('that fail along with the call they were merged into were not turned away', async () => {
    const waiting = [];
    const { proxy } = await startChain(
      { a: (call, response) => waiting.push(() => isDown(call, response)) },
      { route: { ...ONE_TRY, cache: { ttl: '1m' } } },
    );
    const calls = [proxy.chat(), proxy.chat()];
    await eventually(async () =>
      expect([await proxy.metric('requests_in_flight'), waiting.length]).toEqual([2, 1]),
    );
    waiting[0]();
    await Promise.all(calls);
    expect(await proxy.metric('requests_total', { outcome: 'failed' })).toBe(2);
    expect(await proxy.metric('requests_turned_away_total')).toBe(0);
  });
});

test('cached and reasoning tokens stand apart, so that tokens sum', async () => {
  const usage = {
    prompt_tokens: 100,
    completion_tokens: 40,
    prompt_tokens_details: { cached_tokens: 60 },
    completion_tokens_details: { reasoning_tokens: 25 },
  };
  const { proxy } = await startChain({ a: answers('Yes.', { usage }) });
  await proxy.chat();
  expect(await proxy.metric('tokens_total')).toBe(140);
  expect(await proxy.metric('token_details_total', { kind: 'cached' })).toBe(60);
  expect(await proxy.metric('token_details_total', { kind: 'reasoning' })).toBe(25);
});

test("a caller's first token includes the failed attempts before it, and a provider's does not", async () => {
  const { clock, skip } = movableClock();
  const after = (ms, script) => (call, response) => {
    skip(ms);
    script(call, response);
  };
  const scripts = { a: after(11_000, isDown), b: after(5100, fine) };
  const { proxy } = await startChain(scripts, { route: ONE_TRY, options: { clock } });
  await proxy.chat({ stream: true });
  expect(await proxy.metric('first_token_seconds_bucket', { le: 10 })).toBe(0);
  expect(await proxy.metric('first_token_seconds_bucket', { le: 20 })).toBe(1);
  expect(await proxy.metric('attempt_first_token_seconds_bucket', { provider: 'b', le: 5 })).toBe(0);
  expect(await proxy.metric('attempt_first_token_seconds_bucket', { provider: 'b', le: 10 })).toBe(1);
  await proxy.chat();
  expect(await proxy.metric('first_token_seconds_count')).toBe(1);
});

test('both attempts of a hedge are counted', async () => {
  const { proxy } = await startChain({ a: hangs, b: fine }, { route: { hedge: '20ms' } });
  await proxy.chat({ stream: true });
  expect(await proxy.metric('attempts_total', { provider: 'a', result: 'cancelled' })).toBe(1);
  expect(await proxy.metric('attempts_total', { provider: 'b', result: 'ok' })).toBe(1);
  expect(await proxy.metric('rescues_total', { rescue: 'hedge' })).toBe(1);
});

test('compression is counted with the ratio that its header tells', async () => {
  const settings = { route: { compression: 'extractive' }, targets: { a: { context_window: 1000 } } };
  const { proxy } = await startChain({ a: fine }, settings);
  const messages = Array.from({ length: 101 }, (_, turn) => ({
    role: turn % 2 ? 'assistant' : 'user',
    content: `This is turn ${turn}. It goes on for a while, and says rather little as it does so.`,
  }));
  const { headers } = await proxy.chat({ messages });
  const [before, after] = headers['x-understudy-compression'].match(/\d+/g);
  expect(await proxy.metric('rescues_total', { rescue: 'compression' })).toBe(1);
  expect(await proxy.metric('compression_ratio_sum')).toBeCloseTo(after / before, 2);
});

test("a drill's failures are counted as attempts, and as injected", async () => {
  const targets = { a: { chaos: { rate: 1, faults: ['overloaded'] } } };
  const { proxy } = await startChain({ a: fine, b: isDown, c: fine }, { route: ONE_TRY, targets });
  await proxy.chat();
  expect(await proxy.metric('attempts_total', { result: 'overloaded' })).toBe(2);
  expect(await proxy.metric('injected_failures_total', { provider: 'a', reason: 'overloaded' })).toBe(1);
  expect(await proxy.metric('injected_failures_total')).toBe(1);
});

describe('breakers', () => {
  const route = { ...ONE_TRY, breaker: { failures: 1, cooldown: '30s' } };

  test.each([
    ['a named model', { ...route }, 'a-model'],
    ['a model that is passed through', { ...route, targets: ['a/*', 'b/b-model'] }, 'other'],
  ])('open, cool down and close for %s, which is one loss and one recovery', async (_, route, model) => {
    const { clock, skip } = movableClock();
    const scripts = { a: inOrder(isDown, isDown, fine), b: fine };
    const { proxy } = await startChain(scripts, { route, options: { clock } });
    const primary = { route: 'chat', provider: 'a', model };
    const health = async () => [
      await proxy.metric('breaker_state', primary),
      await proxy.metric('off_primary'),
    ];
    await proxy.chat();
    expect(await health()).toEqual([2, 1]);
    skip(31_000);
    expect(await health()).toEqual([1, 1]);
    await proxy.chat();
    expect(await health()).toEqual([2, 1]);
    skip(61_000);
    await proxy.chat();
    expect(await health()).toEqual([0, 0]);
    expect(await proxy.metric('primary_losses_total')).toBe(1);
    expect(await proxy.metric('restores_total', primary)).toBe(1);
  });

  /** The metrics alone, on a state that the test tells facts to. */
  function onState(targets) {
    const config = resolveConfig(
      { providers: { a: { base_url: 'http://127.0.0.1:1' } }, routes: { chat: targets } },
      { env: {} },
    );
    const host = {
      config,
      state: new State(Date.now),
      registry: new Registry(),
      clock: Date.now,
      running: () => [],
    };
    host.health = new Health(host);
    metrics(host);
    let epoch = 0;
    return {
      tell(model, open) {
        const at = Date.now();
        const dated = { id: `chat a/${model}`, at, until: at + 30_000, epoch: ++epoch };
        host.state.merge(
          { kind: 'breaker', ...dated, open, reason: 'overloaded', cooldownMs: 30_000 },
          'elsewhere',
        );
      },
      async total(name) {
        const { values } = await host.registry.getSingleMetric(`understudy_${name}`).get();
        return values.reduce((sum, { value }) => sum + value, 0);
      },
    };
  }

  test("that another replica moved are this one's loss, but not its recovery", async () => {
    const { tell, total } = onState(['a/first', 'a/second']);
    tell('first', true);
    tell('first', false);
    tell('second', true);
    expect([await total('primary_losses_total'), await total('restores_total')]).toEqual([1, 0]);
  });

  test('lose a weighted primary only when its last member is out', async () => {
    const { tell, total } = onState([['a/east', 'a/west'], 'a/spare']);
    tell('east', true);
    expect([await total('primary_losses_total'), await total('off_primary')]).toEqual([0, 0]);
    tell('west', true);
    expect([await total('primary_losses_total'), await total('off_primary')]).toEqual([1, 1]);
  });
});

test('keys are ready, or in cooldown for a reason', async () => {
  const keys = ['sk-dead-0123456789', 'sk-busy-0123456789', 'sk-good-0123456789'];
  const providers = { a: { keys, key_order: 'in_order' } };
  const { proxy } = await startChain({ a: inOrder(rejectsKey, throttles(60), fine) }, { providers });
  await proxy.chat();
  const pool = { provider: 'a', model: 'a-model' };
  expect(await proxy.metric('keys_ready', pool)).toBe(1);
  expect(await proxy.metric('keys_resting', { ...pool, reason: 'auth' })).toBe(1);
  expect(await proxy.metric('keys_resting', { ...pool, reason: 'rate_limit' })).toBe(1);
  expect(await scrape(proxy)).not.toContain('sk-');
});

test("a provider's limits, their use and its queue are shown", async () => {
  const waiting = [];
  const a = inOrder((call, response) => waiting.push(() => fine(call, response)), fine);
  const { proxy } = await startChain(
    { a, b: fine },
    {
      route: { targets: ['a/a-model'] },
      providers: { a: { max_concurrent: 1, tpm: 5000 } },
    },
  );
  const calls = [proxy.chat(), proxy.chat()];
  await eventually(async () => expect([await proxy.metric('queue_depth'), waiting.length]).toEqual([1, 1]));
  expect(await proxy.metric('provider_limit_used', { limit: 'max_concurrent' })).toBe(1);
  waiting[0]();
  await Promise.all(calls);
  expect(await proxy.metric('queue_wait_seconds_count', { provider: 'a' })).toBe(1);
  expect(await proxy.metric('provider_limit', { limit: 'tpm' })).toBe(5000);
  expect(await proxy.metric('provider_limit_used', { limit: 'tpm' })).toBe(40);
  expect(await scrape(proxy)).not.toMatch(/limit="rpm"|queue_depth\{provider="b"/);
});

test("a caller's model name never becomes a label, and adds no series", async () => {
  const proxy = await startRoutes({ '*': ['a/*'] });
  const before = await scrape(proxy);
  await proxy.chat({ model: 'made-up-name' });
  await proxy.chat({ model: 'a/made-up-too' });
  const after = await scrape(proxy);
  expect(after).not.toContain('made-up');
  expect(after.split('\n')).toHaveLength(before.split('\n').length);
  expect(await proxy.metric('attempts_total', { model: 'other', result: 'ok' })).toBe(2);
});

test('after a reload, counters go on, new series start at zero and gauges follow the config', async () => {
  const { proxy, config } = await startChain({ a: fine });
  await proxy.chat();
  await proxy.reload({ ...config, routes: { fresh: ['a/new-model'] } });
  const text = await scrape(proxy);
  expect(text).toContain('understudy_requests_total{route="chat",outcome="success"} 1');
  expect(text).toContain('understudy_requests_total{route="fresh",outcome="failed"} 0');
  expect(text).toContain('understudy_off_primary{route="fresh"} 0');
  expect(text).not.toContain('understudy_off_primary{route="chat"}');
});

test("a histogram's series keeps its counts when it is found again, and its sum never falls", async () => {
  const registry = new Registry();
  const find = registerHistogram(
    registry,
    { name: 'wait_seconds', help: 'A wait.', labelNames: ['who'] },
    [1, 2],
  );
  for (const value of [-4, 1, 1.5, 7]) find('me').observe(value);
  expect((await registry.metrics()).trim().split('\n').slice(-2)).toEqual([
    'understudy_wait_seconds_sum{who="me"} 9.5',
    'understudy_wait_seconds_count{who="me"} 4',
  ]);
});

test('a scrape lets other work run between metrics', async () => {
  const registry = new Registry();
  for (const name of ['first', 'second']) registerHistogram(registry, { name, help: 'A wait.' }, [1]);
  const order = [];
  setImmediate(() => order.push('other work'));
  for await (const text of scrapeOf(registry)) order.push(String(text).split(' ')[2]);
  expect(order).toEqual(['understudy_first', 'other work', 'understudy_second']);
});

test.skipIf(!promtool)('promtool finds nothing to say, even of names that need escaping', async () => {
  const proxy = await startRoutes({ 'say "hi"': ['a/back\\slash'] });
  await proxy.chat({ model: 'say "hi"', stream: true });
  const { status, stdout, stderr } = spawnSync(promtool, ['check', 'metrics'], {
    input: await scrape(proxy),
  });
  expect([status, `${stdout}${stderr}`]).toEqual([0, '']);
});
