import { describe, expect, test } from 'vitest';
import { eventually } from '../../support/process.js';
import { startChain } from '../../support/proxy.js';
import { answers, hangs, inOrder, isDown, refuses, rejectsKey, throttles } from '../../support/upstream.js';
import { fingerprintOf, startWatched, TRIPS_AT_ONCE } from './support.js';

const fine = answers('Fine.');

describe('are users being served', () => {
  test('plain successes are counted, and not listed', async () => {
    const { proxy, status } = await startWatched({ a: fine, b: fine });
    expect(await status()).toMatchObject({ summary: 'Ready to serve', last_minute: { success_rate: null } });
    await proxy.chat();
    await proxy.chat({ stream: true });
    expect(await status()).toMatchObject({
      status: 'ok',
      last_minute: { success_rate: 1, success: 2, saved: 0, failed: 0 },
      routes: [{ name: 'chat', serving: ['a/a-model'] }],
      problems: [],
      requests: [],
    });
  });

  test("callers' mistakes do not lower the success rate", async () => {
    const script = inOrder(fine, refuses(400, 'Bad.'), isDown);
    const { proxy, status } = await startWatched({ a: script }, { route: { retry: false } });
    for (const body of [{}, {}, {}, { model: 'unknown' }]) await proxy.chat(body);
    const snapshot = await status();
    expect(snapshot).toMatchObject({
      status: 'failing',
      last_minute: { success_rate: 0.5, client_error: 2 },
    });
    expect(snapshot.requests).toMatchObject([
      { outcome: 'client_error', asked: { model: 'unknown' } },
      { outcome: 'failed', error: { status: 503, code: 'overloaded' } },
      { outcome: 'client_error' },
    ]);
  });

  test('a failure leaves the last minute, and then the chart', async () => {
    const { proxy, status, pass } = await startWatched({ a: isDown }, { route: { retry: false } });
    await proxy.chat();
    pass(80_000);
    const later = await status();
    expect(later).toMatchObject({ status: 'ok', last_minute: { failed: 0 }, last_15_minutes: { failed: 1 } });
    expect(later.history.findIndex(({ failed }) => failed)).toBe(81);
    pass(820_000);
    await proxy.chat();
    expect((await status()).last_15_minutes.failed).toBe(1);
  });

  test('a request that the proxy has no room for has failed', async () => {
    const { proxy, a, status } = await startWatched({ a: hangs }, { top: { limits: { max_in_flight: 1 } } });
    proxy.chat().catch(() => {});
    await eventually(() => expect(a.calls).toHaveLength(1));
    await proxy.chat();
    expect(await status()).toMatchObject({
      status: 'failing',
      in_flight: 1,
      problems: [{ level: 'bad', title: expect.stringContaining('out of room') }],
      requests: [{ route: null, error: { code: 'proxy_overloaded' } }],
    });
  });
});

describe('what is broken, and until when', () => {
  test('an open breaker names its cause, its stand-in and its next probe', async () => {
    const { proxy, status, pass } = await startWatched(
      { a: inOrder(isDown, fine), b: fine },
      { route: TRIPS_AT_ONCE },
    );
    await proxy.chat();
    await proxy.chat();
    const snapshot = await status();
    expect(snapshot).toMatchObject({
      status: 'degraded',
      last_minute: { success_rate: 1, saved: 2 },
      routes: [{ serving: ['b/b-model'], targets: [{ state: 'breaker_open' }, { state: 'ready' }] }],
      problems: [
        {
          level: 'warn',
          cause: { reason: 'overloaded', message: 'The service is unavailable.', injected: false },
          response: expect.stringContaining('b/b-model is serving'),
          next_at: '2030-01-01T00:00:30.000Z',
        },
      ],
    });
    expect(snapshot.requests[0].skipped).toEqual([{ target: 'a/a-model', reason: 'overloaded' }]);

    pass(30_000);
    await proxy.chat();
    expect(await status()).toMatchObject({ problems: [], routes: [{ serving: ['a/a-model'] }] });
  });

  test('a primary that fails in a way that opens no breaker is not said to be serving', async () => {
    const gone = refuses(404, 'No such model.', { code: 'model_not_found' });
    const { proxy, status } = await startWatched({ a: inOrder(gone, gone, fine), b: fine });
    await proxy.chat();
    await proxy.chat();
    expect((await status()).routes).toMatchObject([
      { serving: ['b/b-model'], targets: [{ state: 'failing', cause: { reason: 'model_not_found' } }, {}] },
    ]);
    await proxy.chat();
    expect((await status()).routes[0].serving).toEqual(['a/a-model']);
  });

  test('each key says why it is in cooldown, for which model and for how long', async () => {
    const keys = ['sk-dead-0123456789', 'sk-busy-0123456789', 'sk-good-0123456789'];
    const { proxy, status, pass } = await startWatched(
      { a: inOrder(rejectsKey, throttles(20), fine) },
      { providers: { a: { keys, key_order: 'in_order' } } },
    );
    await proxy.chat();
    pass(5000);
    const { providers, problems, routes } = await status();
    expect(providers[0].keys).toMatchObject([
      { fingerprint: fingerprintOf(keys[0]), rests: [{ reason: 'auth', model: null, seconds_left: 295 }] },
      { rests: [{ reason: 'rate_limit', model: 'a-model', seconds_left: 15 }] },
      { rests: [] },
    ]);
    expect(problems.map(({ title }) => title)).toEqual([
      `Key 1 of 3 (${fingerprintOf(keys[0])}) of a is refused`,
    ]);
    expect(routes[0].targets[0]).toMatchObject({ state: 'ready', keys_ready: 1, keys: 3 });
  });

  test('a route with no ready key and no stand-in is the first problem', async () => {
    const { proxy, status } = await startWatched({ a: rejectsKey });
    await proxy.chat();
    expect(await status()).toMatchObject({
      routes: [{ serving: [], targets: [{ state: 'no_ready_key' }] }],
      problems: [{ level: 'bad' }, { action: { label: 'Clear cooldown' } }],
    });
  });

  test('the members of a group serve together', async () => {
    const route = { targets: [{ group: ['a/one', 'b/two'] }, 'a/three'] };
    const { proxy, status } = await startWatched({ a: fine, b: fine }, { route });
    expect((await status()).routes[0].serving).toEqual([]);
    const servers = new Set();
    while (servers.size < 2) servers.add((await proxy.chat()).headers['x-understudy-provider']);
    expect((await status()).routes[0].serving).toEqual(['a/one', 'b/two']);
  });

  test('a model that a caller named is listed while it is unhealthy, and not for ever', async () => {
    const top = { defaults: TRIPS_AT_ONCE, routes: { '*': ['a/*'] } };
    const { proxy, config, status, pass } = await startWatched({ a: isDown });
    await proxy.reload({ ...config, ...top });
    await proxy.chat({ model: 'their model' });
    await proxy.chat({ model: 'a/named' });
    expect((await status()).routes).toMatchObject([
      { name: '*', passed_through: [{ id: 'a/their model', state: 'breaker_open' }] },
      { name: 'direct', passed_through: [{ id: 'a/named' }] },
    ]);
    pass(20 * 60_000);
    expect(await status()).toMatchObject({ status: 'ok', routes: [{ name: '*', passed_through: [] }] });
  });

  test('a drill is marked on its target, its problem and its requests', async () => {
    const chaos = { rate: 1, faults: ['overloaded'] };
    const { proxy, status } = await startWatched(
      { a: fine, b: fine },
      { route: TRIPS_AT_ONCE, targets: { a: { chaos } } },
    );
    await proxy.chat();
    expect(await status()).toMatchObject({
      routes: [{ targets: [{ drill: chaos }, { drill: null }] }],
      problems: [{ cause: { injected: true } }],
      requests: [{ injected: true, attempts: [{ injected: true }, { injected: false }] }],
    });
  });

  test('a reload changes the chains and keeps the history', async () => {
    const { proxy, config, status } = await startWatched({ a: isDown, b: fine }, { route: TRIPS_AT_ONCE });
    await proxy.chat();
    await proxy.reload({ ...config, routes: { chat: ['b/b-model'] } });
    expect(await status()).toMatchObject({
      problems: [],
      routes: [{ targets: [{}] }],
      last_minute: { saved: 1 },
    });
  });
});

describe('the latest requests', () => {
  test('a timeline gives when each attempt began, and how long it took', async () => {
    const after = (ms, script) => (call, response) => {
      pass(ms);
      script(call, response);
    };
    const { proxy, status, pass } = await startWatched(
      { a: after(40, isDown), b: after(200, fine) },
      { route: { retry: false } },
    );
    const { headers } = await proxy.chat();
    expect((await status()).requests).toMatchObject([
      {
        id: headers['x-request-id'],
        outcome: 'saved',
        served_by: 'b/b-model',
        ms: 240,
        attempts: [
          { target: 'a/a-model', result: 'overloaded', status: 503, start_ms: 0, ms: 40 },
          { target: 'b/b-model', result: 'ok', start_ms: 40, ms: 200 },
        ],
      },
    ]);
  });

  test('saved requests are bounded, and do not push out a failed one', async () => {
    const { proxy, status } = await startWatched(
      { a: isDown, b: inOrder(isDown, fine) },
      { route: { retry: false, breaker: false } },
    );
    const ids = [];
    for (let sent = 0; sent < 30; sent++) ids.push((await proxy.chat()).headers['x-request-id']);
    expect((await status()).requests.map(({ id }) => id)).toEqual([...ids.slice(-20).reverse(), ids[0]]);
  });

  test('a long run of attempts loses its middle', async () => {
    const keys = Array.from({ length: 15 }, (_, index) => `sk-dead-0123456789-${index}`);
    const { proxy } = await startChain({ a: rejectsKey, b: fine }, { providers: { a: { keys } } });
    await proxy.chat();
    const [request] = (await (await fetch(`${proxy.url}/status.json`)).json()).requests;
    expect(request.attempts).toHaveLength(12);
    expect(request.attempts_omitted).toBe(4);
    expect(request.attempts.at(-1).result).toBe('ok');
  });
});
