import { mkdirSync, readFileSync, rmSync } from 'node:fs';
import { get } from 'node:http';
import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { eventually, scratchFolder } from '../support/process.js';
import { HELLO, readReply } from '../support/proxy.js';
import { answers, beginStream, chunk, DONE, startUpstream } from '../support/upstream.js';
import { configOf, failedStart, seriesIn, startWorkers } from './support.js';

vi.setConfig({ testTimeout: 120_000 });

const SUCCESSES = 'understudy_requests_total{route="chat",outcome="success"}';

/** A provider that answers with its model's name, and whose streams stop halfway until `finish` is called. */
async function unhurried() {
  const endings = [];
  const upstream = await startUpstream((call, response) => {
    if (!call.body.stream) return answers(call.body.model)(call, response);
    endings.push(() => response.end(chunk(call, { content: 'done' }, 'stop') + DONE));
    return beginStream(call, response, 'half ');
  });
  return { ...upstream, finish: () => endings.map((end) => end()) };
}

/** A process that has ended may stay in the table until something reaps it. */
function isRunning(pid) {
  try {
    process.kill(pid, 0);
    return process.platform !== 'linux' || !/\) Z /.test(readFileSync(`/proc/${pid}/stat`, 'utf8'));
  } catch {
    return false;
  }
}

test('a start is refused without Redis, once, and names each setting that needs it', async () => {
  const [code, output] = await failedStart({
    providers: { a: { base_url: 'http://127.0.0.1:9/v1', rpm: 5, max_concurrent: 2 } },
    routes: {
      chat: { targets: [{ provider: 'a', model: 'm', price: { input: 1, output: 1 } }], store: '1h' },
    },
    clients: {
      app: { key: 'app-key-0123456789', tpm: 9, budget: { usd: 1, per: 'day' }, per_user: { rpm: 1 } },
    },
    ledger: 'usage.db',
  });
  const named = [...output.matchAll(/^(\S+): with --workers this needs `redis`/gm)].map(([, name]) => name);
  expect([code, named]).toEqual([
    1,
    [
      ...['providers.a.max_concurrent', 'providers.a.rpm'],
      ...['clients.app.tpm', 'clients.app.budget', 'clients.app.per_user'],
      'routes.chat.store',
    ],
  ]);
});

test('a port that is taken and a bad count are each named', async () => {
  const upstream = await unhurried();
  const [code, output] = await failedStart(configOf(upstream), ['--port', new URL(upstream.url).port]);
  expect([code, output.match(/--port/g)]).toEqual([1, ['--port']]);
  expect(await failedStart({}, ['--workers', '0'])).toEqual([1, expect.stringContaining('from 1 to')]);
});

test('a worker killed in mid-stream breaks only its own stream, and is replaced with no count lost', async () => {
  const upstream = await unhurried();
  const proxy = await startWorkers(configOf(upstream));
  const workers = await proxy.connections();
  for (const worker of workers) await worker.chat();
  expect(seriesIn(await workers[0].metrics(), SUCCESSES)).toBe(2);
  const streams = await Promise.all(workers.map((worker) => worker.begin({ stream: true })));
  const replies = Promise.all(streams.map(readReply));

  process.kill(proxy.pidOf(1), 'SIGKILL');
  await proxy.logged('worker started', 3);
  upstream.finish();
  expect((await replies).toSorted((a, b) => a.wasAborted - b.wasAborted)).toMatchObject([
    { wasAborted: false, text: 'half done', finish: 'stop' },
    { wasAborted: true, finish: undefined },
  ]);
  expect(proxy.lines('worker ended')).toMatchObject([{ worker: 1, signal: 'SIGKILL' }]);
  for (const worker of await proxy.connections()) expect((await worker.chat()).text).toBe('m');
  expect(await proxy.metric('requests_total', { outcome: 'success' })).toBe(5);

  // The SDK, too, must not take half an answer for a whole one.
  const stream = await proxy.openai.chat.completions.create({ model: 'chat', messages: HELLO, stream: true });
  for (const number of [1, 2]) process.kill(proxy.pidOf(number), 'SIGKILL');
  await expect(async () => {
    for await (const _ of stream);
  }).rejects.toThrow();
  await proxy.logged('worker started', 5);
  for (const worker of await proxy.connections()) expect((await worker.chat()).text).toBe('m');
});

test('a connection that was on its way to a worker when it died is closed, and not left waiting', async () => {
  const proxy = await startWorkers(configOf(await unhurried()));
  process.kill(proxy.pidOf(1), 'SIGSTOP');
  const results = [];
  // The primary deals a worker one connection at a time, so the frozen one gets only one of these.
  for (let at = 0; at < 3; at++) {
    get(`${proxy.url}/healthz`, { agent: false }, (response) =>
      results.push(response.resume().statusCode),
    ).on('error', () => results.push('closed'));
  }
  await eventually(() => expect(results).toEqual([200, 200])).finally(() =>
    process.kill(proxy.pidOf(1), 'SIGKILL'),
  );
  await eventually(() => expect(results).toEqual([200, 200, 'closed']), 10_000);
});

test('a reload reaches all, and a replacement serves the config in use, less the keys since revoked', async () => {
  const upstream = await unhurried();
  const [kept, removed] = ['kept-key-0123456789', 'removed-key-0123456789'];
  const clients = { kept: { key: kept }, removed: { key: removed } };
  const proxy = await startWorkers(configOf(upstream, { clients }));
  const ask = async (key) => {
    const workers = await proxy.connections();
    const replies = await Promise.all(
      workers.map((each) => each.chat({}, { authorization: `Bearer ${key}` })),
    );
    return replies.map(({ text, status }) => text || status);
  };
  proxy.reload(configOf(upstream, { clients, routes: { chat: ['a/new'] } }));
  await proxy.logged('config reloaded');
  expect(await ask(removed)).toEqual(['new', 'new']);

  proxy.reload(configOf(upstream, { clients: { kept: { key: kept, rpm: 5 } } }));
  await proxy.logged('config not reloaded: the old one stays in use');
  expect(proxy.output()).toContain('clients.kept.rpm: with --workers this needs `redis`');
  process.kill(proxy.pidOf(2), 'SIGKILL');
  await proxy.logged('worker started', 3);
  expect([await ask(kept), await ask(removed)]).toEqual([
    ['new', 'new'],
    [401, 401],
  ]);
});

test("SIGTERM drains every worker, and a terminal's Ctrl-C ends none early", async () => {
  const upstream = await unhurried();
  const proxy = await startWorkers(configOf(upstream));
  const streams = await Promise.all((await proxy.connections()).map((each) => each.begin({ stream: true })));
  for (const number of [1, 2]) process.kill(proxy.pidOf(number), 'SIGINT');
  proxy.child.kill('SIGTERM');
  await proxy.logged('draining');
  upstream.finish();
  expect((await Promise.all(streams.map(readReply))).map(({ text }) => text)).toEqual([
    'half done',
    'half done',
  ]);
  expect(await proxy.exited).toBe(0);
  expect(proxy.lines('draining')).toMatchObject([{ in_flight: 2 }]);
  expect([proxy.lines('request').length, proxy.lines('worker ended')]).toEqual([2, []]);
});

test('the workers end when their primary is killed', async () => {
  const proxy = await startWorkers(configOf(await unhurried()));
  const pids = [1, 2].map(proxy.pidOf);
  await proxy.beginChat({ stream: true });
  proxy.child.kill('SIGKILL');
  await eventually(() => expect(pids.filter(isRunning)).toEqual([]));
});

test('workers that cannot start are tried ever more slowly, and then the proxy stops', async () => {
  const folder = join(scratchFolder(), 'data');
  mkdirSync(folder);
  const proxy = await startWorkers(configOf(await unhurried(), { ledger: join(folder, 'usage.db') }));
  for (const number of [1, 2]) process.kill(proxy.pidOf(number), 'SIGKILL');
  rmSync(folder, { recursive: true, maxRetries: 3 });
  expect(await proxy.exited).toBe(1);
  const delays = proxy
    .lines('worker ended')
    .flatMap((line) => (line.worker === 1 ? line.replaced_in_ms : []));
  expect(delays.slice(0, 5)).toEqual([200, 400, 800, 1600, 3200]);
  expect(proxy.lines('worker could not start')[0].cause).toContain('its folder does not exist');
});
