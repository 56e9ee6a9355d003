import { existsSync, mkdirSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { pino } from 'pino';
import { Registry } from 'prom-client';
import { describe, expect, it, vi } from 'vitest';
import { MAX_WAITING } from '../../../src/features/spend/ledger/backlog.js';
import { LedgerFile } from '../../../src/features/spend/ledger/file.js';
import { Ledger } from '../../../src/features/spend/ledger/ledger.js';
import { ALONE } from '../../../src/state/coordinator.js';
import { CLI, eventually, scratchFolder, startProgram, startServing } from '../../support/process.js';
import { clientOf, startProxy } from '../../support/proxy.js';
import { answers, startUpstream } from '../../support/upstream.js';
import {
  AS_WEB,
  connect,
  groupsIn,
  PRICE,
  rowOf,
  rowsIn,
  run,
  scratchLedger,
  select,
  startPriced,
  WEB,
} from './support.js';

async function configFor(ledger) {
  const { url } = await startUpstream(answers('Hi'));
  return {
    ledger,
    providers: { a: { type: 'openai', base_url: url } },
    routes: { chat: [{ provider: 'a', model: 'a-model', price: PRICE }] },
    clients: { web: { ...WEB, budget: { usd: 100_000, per: 'month' } } },
  };
}

async function call(proxy, times) {
  for (let n = 0; n < times; n++) expect((await proxy.chat({}, AS_WEB)).status).toBe(200);
}

const isSound = (ledger) => select(ledger, 'PRAGMA integrity_check')[0].integrity_check === 'ok';

describe('a process with a ledger', () => {
  it('loses nothing to SIGTERM, though another shares the file', async () => {
    const config = await configFor(scratchLedger());
    const proxies = await Promise.all([startServing(config), startServing(config)]);
    await Promise.all(
      proxies.map(async (proxy) => {
        await call(proxy, 40);
        proxy.child.kill('SIGTERM');
        expect(await proxy.exited).toBe(0);
      }),
    );
    expect(await groupsIn(config.ledger)).toMatchObject([{ requests: 80, cost_usd: expect.closeTo(8, 9) }]);
  });

  it('writes as it goes, survives kill -9 under traffic, and starts again from the file', async () => {
    const config = await configFor(scratchLedger());
    const proxy = await startServing(config);
    await call(proxy, 20);
    const traffic = call(proxy, 5000).catch(() => {});
    const answered = await proxy.metric('requests_total');
    await eventually(() => expect(rowsIn(config.ledger).length).toBeGreaterThanOrEqual(answered));
    proxy.child.kill('SIGKILL');
    await Promise.all([proxy.exited, traffic]);

    const [{ requests, cost_usd }] = await groupsIn(config.ledger);
    expect(requests).toBeGreaterThanOrEqual(answered);
    expect([rowsIn(config.ledger).length, isSound(config.ledger)]).toEqual([requests, true]);
    expect(await (await startServing(config)).metric('budget_spent_usd')).toBeCloseTo(cost_usd);
  });

  it('lets `usage` read while it serves', async () => {
    const proxy = await startServing(await configFor('usage.db'));
    await call(proxy, 4);
    await eventually(async () => {
      const { output } = await run(['usage', '--by', 'client', '--json'], { cwd: proxy.cwd });
      expect(JSON.parse(output)).toMatchObject([{ client: 'web', requests: 4, cost_usd: 0.4 }]);
    });
  });

  it('serves on when the system lets the file grow no more', async () => {
    const cwd = scratchFolder();
    writeFileSync(join(cwd, 'understudy.yaml'), JSON.stringify(await configFor('usage.db')));
    const limited = ['-c', 'ulimit -f 160; exec "$@"', 'sh', process.execPath, CLI, 'serve', '--port', '0'];
    const { output } = startProgram('sh', limited, { cwd });
    const proxy = clientOf(await eventually(() => output().match(/"url":"([^"]+)"/)[1]));
    await eventually(async () => {
      await call(proxy, 1);
      expect(await proxy.metric('ledger_errors_total')).toBeGreaterThan(0);
    });
    await call(proxy, 5);
    await eventually(() => expect(output()).toContain('the ledger cannot be written'));
    expect(isSound(join(cwd, 'usage.db'))).toBe(true);
  });
});

describe('a ledger that goes away', () => {
  const BUDGETED = { web: { budget: { usd: 1, per: 'month' } } };
  const remove = (ledger, endings) => endings.map((ending) => rmSync(ledger + ending));

  /** Has two calls in the file from an earlier run, and one from this. */
  async function startUsed() {
    const { proxy: first, config, ledger } = await startPriced({ a: answers('Hi') }, BUDGETED);
    await call(first, 2);
    await first.close();
    const proxy = await startProxy(config);
    await call(proxy, 1);
    await eventually(async () => expect(await groupsIn(ledger)).toMatchObject([{ requests: 3 }]));
    const noticed = () =>
      eventually(() => expect(proxy.logs.map(({ msg }) => msg).join()).toContain('deleted or moved'));
    return { proxy, config, ledger, noticed };
  }

  it.each([
    ['deleted', (ledger) => remove(ledger, ['', '-wal', '-shm'])],
    ['deleted without its write-ahead log', (ledger) => remove(ledger, [''])],
    ['moved', (ledger) => renameSync(ledger, `${ledger}.old`)],
  ])('is made again when %s, with what the budgets have spent', async (how, lose) => {
    const { proxy, config, ledger, noticed } = await startUsed();
    lose(ledger);
    await noticed();
    await call(proxy, 2);
    expect(await proxy.metric('ledger_errors_total')).toBe(1);
    await proxy.close();

    expect([rowsIn(ledger).length, isSound(ledger)]).toEqual([2, true]);
    expect(await (await startProxy(config)).metric('budget_spent_usd')).toBeCloseTo(0.5);
    if (how === 'moved') expect(rowsIn(`${ledger}.old`)).toHaveLength(3);
  });

  it('keeps its rows in memory until its folder is back', async () => {
    const { proxy, ledger, noticed } = await startUsed();
    rmSync(dirname(ledger), { recursive: true });
    await noticed();
    await call(proxy, 2);
    await eventually(() =>
      expect(proxy.logs.map(({ cause }) => cause).join()).toContain('folder does not exist'),
    );
    expect(existsSync(ledger)).toBe(false);
    mkdirSync(dirname(ledger));
    await eventually(async () => expect(await groupsIn(ledger)).toMatchObject([{ requests: 2 }]));
  });
});

describe('a ledger that cannot be written', () => {
  it('costs no request while locked, holds the budget, and catches up', async () => {
    const { proxy, ask, ledger } = await startPriced(
      { a: answers('Hi') },
      { web: { budget: { usd: 1, per: 'day' } } },
    );
    const lock = connect(ledger);
    lock.exec('BEGIN IMMEDIATE');
    await call(proxy, 5);
    await eventually(async () => expect(await proxy.metric('ledger_errors_total')).toBeGreaterThan(1));
    await call(proxy, 5);
    expect((await ask()).status).toBe(429);
    expect(proxy.logs.filter(({ cause }) => cause === 'database is locked')).toHaveLength(1);
    lock.exec('ROLLBACK');
    await eventually(async () =>
      expect(await groupsIn(ledger)).toMatchObject([{ requests: 10, attempts: 10 }]),
    );
    await eventually(() => expect(proxy.logs.at(-1).msg).toBe('the ledger is being written again'));
  });

  it('waits for a lock without blocking the event loop', async () => {
    const path = scratchLedger();
    const file = await LedgerFile.open(path);
    await file.run('PRAGMA busy_timeout = 20000');
    const lock = connect(path);
    lock.exec('BEGIN IMMEDIATE');
    // Only the event loop can let go of the lock, so a write that blocked it would fail.
    const changed = file.change('DELETE FROM attempts');
    await nextTurn();
    lock.exec('ROLLBACK');
    await expect(changed).resolves.toBeUndefined();
    file.close();
  });

  it('starts while locked, and waits for the lock at a shutdown', async () => {
    const { proxy: first, config, ledger } = await startPriced({ a: answers('Hi') });
    await first.close();
    const lock = connect(ledger);
    lock.exec('BEGIN IMMEDIATE');
    const proxy = await startProxy(config);
    await call(proxy, 3);
    const closed = proxy.close();
    await eventually(() => expect(proxy.logs.map(({ cause }) => cause)).toContain('database is locked'));
    lock.exec('ROLLBACK');
    await closed;
    expect(rowsIn(ledger)).toHaveLength(3);
  });

  it('keeps a bounded backlog on a full disk, counts the rest, and writes it when there is room', async () => {
    const path = scratchLedger();
    const opened = vi.spyOn(LedgerFile, 'open');
    const host = {
      registry: new Registry(),
      clock: Date.now,
      state: { coordinator: ALONE },
      log: pino({ enabled: false }),
    };
    const budgets = { now: Date.now(), learn() {}, takeUnsaved: () => [] };
    const ledger = await Ledger.open({ path, keepDays: 90 }, host, budgets);
    const file = await opened.mock.results[0].value;
    opened.mockRestore();

    await file.run('PRAGMA max_page_count = 10');
    for (let n = 0; n < MAX_WAITING + 7; n++) ledger.add(rowOf());
    await eventually(() => expect(ledger.lastError).toBe('database or disk is full'));
    expect(ledger.waiting).toBe(MAX_WAITING);
    expect(await host.registry.metrics()).toContain('understudy_ledger_dropped_rows_total 7');
    await file.run('PRAGMA max_page_count = 1000000');
    await ledger.close();
    expect(await groupsIn(path)).toMatchObject([{ attempts: MAX_WAITING }]);
  });
});
