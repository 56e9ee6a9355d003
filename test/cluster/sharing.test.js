import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import Database from 'libsql';
import { describe, expect, test, vi } from 'vitest';
import { REDIS_SERVER, startRedis, times } from '../features/fleet/support.js';
import { eventually } from '../support/process.js';
import { ADMIN_KEY } from '../support/proxy.js';
import { answers, filler, inOrder, isDown, refuses, rejectsKey, startUpstream } from '../support/upstream.js';
import { configOf, seriesIn, startWorkers } from './support.js';

vi.setConfig({ testTimeout: 120_000 });

const asking = (content) => ({ messages: [{ role: 'user', content }] });

/** The route `chat` goes to a provider that runs `script`, and then to one that answers "b". */
async function startPair(script, { route, ...top } = {}) {
  const [a, b] = [await startUpstream(script), await startUpstream(answers('b'))];
  const proxy = await startWorkers({
    providers: { a: { base_url: a.url, keys: 'sk-a-0123456789' }, b: { base_url: b.url } },
    routes: { chat: { targets: ['a/m', 'b/m'], retry: false, stay_for: false, ...route } },
    ...top,
  });
  return { a, b, proxy, workers: await proxy.connections() };
}

test('a dead key is found once and told of once, and a replacement knows of it too', async () => {
  const hook = await startUpstream((_call, response) => response.end());
  const { a, proxy, workers } = await startPair(rejectsKey, { notify: hook.url });
  await workers[0].chat(asking('first'));
  const found = a.calls.length;
  await eventually(() => expect(hook.calls.length).toBeGreaterThan(0));
  expect((await workers[1].chat(asking('second'))).text).toBe('b');
  process.kill(proxy.pidOf(1), 'SIGKILL');
  await proxy.logged('worker started', 3);
  for (const worker of await proxy.connections()) await worker.chat(asking('third'));
  proxy.child.kill('SIGTERM');
  await proxy.exited;
  expect(a.calls).toHaveLength(found);
  expect(hook.calls.filter(({ text }) => /\bkey\b/i.test(text))).toHaveLength(1);
});

test('a breaker, its reset and a pause reach every worker', async () => {
  let script = isDown;
  const { a, workers } = await startPair((...args) => script(...args), {
    route: { breaker: { failures: 1, cooldown: '5m' } },
  });
  const [one, other] = workers;
  const act = async (path) => (await other.send(`/status/${path}`, { method: 'POST' })).json();
  await one.chat(asking('first'));
  expect((await one.status()).routes[0].targets[0].state).toBe('breaker_open');
  expect([(await other.chat(asking('second'))).text, a.calls.length]).toEqual(['b', 1]);

  script = answers('a');
  expect(await act('reset?provider=a')).toEqual({ changed: true });
  expect((await one.chat(asking('third'))).text).toBe('a');
  expect(await act('pause?provider=a')).toEqual({ changed: true });
  await eventually(async () => expect((await one.chat(asking('fourth'))).text).toBe('b'));
});

test('one worker probes a breaker, and its success closes it for both', async () => {
  let answerProbe;
  const hold = (call, response) => {
    answerProbe = () => answers('a')(call, response);
  };
  const { a, proxy, workers } = await startPair(inOrder(isDown, hold, answers('a')), {
    route: { breaker: { failures: 1, cooldown: '300ms' } },
  });
  let asked = 0;
  const next = () => asking(`question ${asked++}`);
  await workers[0].chat(next());
  const probing = (async () => {
    while ((await workers[0].chat(next())).text === 'b') await sleep(50);
  })();
  await eventually(() => expect(answerProbe).toBeDefined());
  for (let at = 0; at < 5; at++, await sleep(100)) expect((await workers[1].chat(next())).text).toBe('b');
  expect(a.calls).toHaveLength(2);
  answerProbe();
  await probing;
  await proxy.logged('breaker closed');
  expect((await workers[1].chat(next())).text).toBe('a');
});

test('an idle target is probed by one worker', async () => {
  const { a } = await startPair(answers('a'), { route: { probe_idle: '4s' } });
  await eventually(() => expect(a.calls.length).toBeGreaterThan(0));
  await sleep(1500);
  expect(a.calls).toHaveLength(1);
});

test('either worker shows the metrics, the status and the requests of both', async () => {
  const script = (call, response) =>
    (call.text.includes('bad') ? refuses(400, 'No.') : answers('a'))(call, response);
  const { workers } = await startPair(script, { route: { targets: ['a/m'] } });
  await workers[0].chat();
  await workers[0].chat();
  const state = async () => (await workers[1].metrics()).match(/^understudy_target_state\{route="chat".*/gm);
  expect(await state()).toEqual([expect.stringContaining('state="ready"')]);
  await workers[1].chat();
  const ids = [];
  for (const worker of workers) ids.push((await worker.chat(asking('bad'))).headers['x-request-id']);

  for (const worker of workers) {
    const metrics = await worker.metrics();
    expect(seriesIn(metrics, 'understudy_requests_total{route="chat",outcome="success"}')).toBe(3);
    expect(seriesIn(metrics, 'understudy_request_duration_seconds_count{route="chat"}')).toBe(5);
    expect(seriesIn(metrics, 'understudy_keys_ready{provider="a",model="m"}')).toBe(1);
    expect(seriesIn(metrics, 'understudy_max_in_flight')).toBe(20_000);
    const status = await worker.status();
    expect(status.last_minute).toMatchObject({ success: 3, client_error: 2 });
    expect(status.routes).toMatchObject([{ serving: ['a/m'], targets: [{ state: 'ready', answers: 3 }] }]);
    expect(status.requests.map(({ id }) => id).sort()).toEqual(ids.toSorted());
    for (const id of ids)
      expect(await (await worker.send(`/status/requests/${id}`)).json()).toMatchObject({ id });
  }
});

test('the log, the recorder and the ledger stay whole under two writers', async () => {
  const count = 200;
  const upstream = await startUpstream(answers('Hi'));
  // Lines this long do not fit in one write to a pipe.
  const target = { provider: 'a', model: filler(12_000), price: { input: 1, output: 1 } };
  const proxy = await startWorkers(
    configOf(upstream, {
      routes: { chat: [target] },
      ledger: 'usage.db',
      recorder: { path: 'records/all.jsonl', max_size: '1MB', max_files: 100 },
    }),
  );
  const workers = await proxy.connections();
  const replies = await Promise.all(times(count, (at) => workers[at % 2].chat()));
  proxy.child.kill('SIGTERM');
  expect(await proxy.exited).toBe(0);

  const ids = replies.map(({ headers }) => headers['x-request-id']).sort();
  const idsOf = (rows) => rows.map(({ id }) => id).sort();
  expect(idsOf(proxy.lines('request'))).toEqual(ids);
  const folder = join(proxy.cwd, 'records');
  const files = readdirSync(folder).map((name) => readFileSync(join(folder, name), 'utf8'));
  expect(files.length).toBeGreaterThan(2);
  expect(Math.max(...files.map(({ length }) => length))).toBeLessThanOrEqual(2 ** 20);
  const records = files.flatMap((text) => text.trimEnd().split('\n')).map((line) => JSON.parse(line));
  expect(idsOf(records)).toEqual(ids);
  const ledger = new Database(join(proxy.cwd, 'usage.db'));
  expect(ledger.prepare('SELECT count(*) AS count FROM attempts').get().count).toBe(count);
  ledger.close();
});

describe.skipIf(!REDIS_SERVER)('with Redis', () => {
  test("workers hold one limit and one store, and only the admin sees clients' names", async () => {
    const [redis, upstream] = [await startRedis(), await startUpstream(answers('Hi'))];
    const headers = { authorization: 'Bearer app-key-0123456789' };
    const admin = { authorization: `Bearer ${ADMIN_KEY}` };
    const proxy = await startWorkers(
      configOf(upstream, {
        routes: {
          chat: { targets: [{ provider: 'a', model: 'm', price: { input: 1, output: 1 } }], store: '1h' },
        },
        clients: { acme: { key: 'app-key-0123456789', rpm: 6, budget: { usd: 5, per: 'day' } } },
        admin_key: ADMIN_KEY,
        ledger: 'usage.db',
        redis: redis.url,
      }),
    );
    const workers = await proxy.connections();
    await eventually(async () => expect(await proxy.metric('redis_up')).toBe(1));
    const respond = async (worker, fields) => {
      const body = JSON.stringify({ model: 'chat', ...fields });
      return (await worker.send('/v1/responses', { method: 'POST', headers, body })).json();
    };
    const { id } = await respond(workers[0], { input: 'Remember the tide.' });
    await respond(workers[1], { input: 'And now?', previous_response_id: id });
    expect(upstream.calls[1].text).toContain('Remember the tide.');

    const statuses = [];
    for (let at = 0; at < 8; at++) statuses.push((await workers[at % 2].chat({}, headers)).status);
    expect(statuses).toEqual([200, 200, 200, 200, 429, 429, 429, 429]);
    expect(await workers[0].metrics()).not.toContain('acme');
    expect(seriesIn(await workers[0].metrics(admin), 'understudy_budget_usd{client="acme"}')).toBe(5);
    const { problems } = await (await workers[1].send('/status.json', { headers: admin })).json();
    expect(problems.find(({ id }) => id === 'over rate limit').response).toContain('4 requests');
  });
});
