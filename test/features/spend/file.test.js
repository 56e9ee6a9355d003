import { readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { LedgerFile } from '../../../src/features/spend/ledger/file.js';
import { MIGRATIONS } from '../../../src/features/spend/ledger/format.js';
import { rollUp } from '../../../src/features/spend/ledger/roll-up.js';
import { insertRows } from '../../../src/features/spend/ledger/rows.js';
import { totalOf } from '../../../src/features/spend/report/read.js';
import { eventually } from '../../support/process.js';
import { answers } from '../../support/upstream.js';
import {
  clockAt,
  connect,
  copyOf,
  groupsIn,
  ledgerOf,
  rowOf,
  rowsIn,
  run,
  scratchLedger,
  select,
  startPriced,
} from './support.js';

const HOUR = 3_600_000;
const versionOf = (path) => select(path, 'PRAGMA user_version')[0].user_version;
const open = async (path, migrations) => (await LedgerFile.open(path, migrations)).close();

const copyOfVersion1 = () => copyOf('ledger-v1.sqlite');

describe("the ledger's format", () => {
  it('opens a file of version 1, with its rows and its budgets', async () => {
    const ledger = copyOfVersion1();
    const { proxy, ask } = await startPriced(
      { a: answers('Hi') },
      { ledger, web: { budget: { usd: 5, per: 'month' } }, options: { clock: clockAt('2026-12-03') } },
    );
    await ask();
    expect(await proxy.metric('budget_spent_usd')).toBeCloseTo(0.85);
    await proxy.close();
    expect(await groupsIn(ledger)).toMatchObject([
      { names: ['web'], requests: 2, attempts: 3, cost_usd: 0.85, recovery_usd: 0.25 },
      { names: ['ops'], requests: 1, unpriced_tokens: 20 },
    ]);
  });

  it('reports on a file of version 1 that no proxy has opened, and leaves it as it is', async () => {
    const ledger = copyOfVersion1();
    const before = readFileSync(ledger);
    expect(await groupsIn(ledger, 'client,user')).toMatchObject([
      { names: ['web', ''], cost_usd: 0.75 },
      { names: ['ops', ''], unpriced_tokens: 20 },
    ]);
    expect(readFileSync(ledger).equals(before)).toBe(true);
  });

  it.each([
    ['ledger-v1.sqlite', { saved: 1, unpriced_attempts: 1 }],
    ['ledger-with-users.sqlite', { saved: 1, unpriced_attempts: 0 }],
  ])('migrates %s with every value that it held, and works out the new sums', async (fixture, sums) => {
    const [before, after] = [copyOf(fixture), copyOf(fixture)];
    await open(after);
    expect(versionOf(after)).toBe(MIGRATIONS.length);
    for (const { name } of select(before, "SELECT name FROM sqlite_schema WHERE type = 'table'")) {
      const rows = select(before, `SELECT * FROM ${name}`).map((row) => expect.objectContaining(row));
      expect(select(after, `SELECT * FROM ${name}`)).toEqual(expect.arrayContaining(rows));
    }
    for (const by of ['client', 'session', 'user', 'user,session']) {
      const groups = await groupsIn(after, by);
      expect(totalOf(groups)).toMatchObject(sums);
      expect(await groupsIn(before, by)).toEqual(groups);
    }
    expect(versionOf(before)).toBe(1);
  });

  it('opens a file with users and histories, some of whose requests have no row', async () => {
    const ledger = copyOf('ledger-with-users.sqlite');
    await open(ledger);
    const groups = await groupsIn(ledger, 'client,user');
    expect(groups.map(({ names, requests, cost_usd }) => [...names, requests, cost_usd])).toEqual([
      ['web', '', 3, 0.3],
      ['web', 'ann', 2, 0.2],
      ['web', 'bo', 1, 0.1],
    ]);
    const { output } = await run(['why', 'order-7', ledger, '--json']);
    expect(JSON.parse(output)).toMatchObject({ outcome: 'saved', user: 'bo', served_by: 'b/b-model' });
  });

  it('takes each later step once, though several open the file together', async () => {
    const path = copyOfVersion1();
    const later = [
      ...MIGRATIONS,
      'ALTER TABLE attempts ADD region TEXT',
      "UPDATE attempts SET region = 'eu'",
    ];
    await Promise.all([open(path, later), open(path, later)]);
    await open(path, later);
    expect(versionOf(path)).toBe(later.length);
    expect(rowsIn(path).map(({ region }) => region)).toEqual(['eu', 'eu', 'eu']);
  });

  it('undoes the whole of a migration that fails', async () => {
    const path = copyOfVersion1();
    await expect(open(path, [...MIGRATIONS, 'DELETE FROM attempts', 'DROP TABLE absent'])).rejects.toThrow(
      'absent',
    );
    expect([versionOf(path), rowsIn(path).length]).toEqual([1, 3]);
  });

  it.each([
    [
      'a newer release',
      (path) => connect(path).exec('PRAGMA application_id = 1433629796; PRAGMA user_version = 99'),
    ],
    ["another program's database", (path) => connect(path).exec('CREATE TABLE notes (text)')],
    ['not a database', (path) => writeFileSync(path, 'routes: {}\n'.repeat(50))],
  ])('refuses a file, untouched, saying "%s"', async (why, make) => {
    const path = scratchLedger();
    make(path);
    const before = readFileSync(path);
    for (const use of [open, groupsIn])
      await expect(use(path)).rejects.toMatchObject({
        name: 'ConfigError',
        message: expect.stringContaining(why),
      });
    expect(readFileSync(path).equals(before)).toBe(true);
  });

  it('says why a path will not do, and takes any file name', async () => {
    const folder = dirname(scratchLedger());
    await expect(open(join(folder, 'absent', 'usage.db'))).rejects.toThrow('its folder does not exist');
    await expect(open(folder)).rejects.toThrow('it must be a file');
    const odd = join(folder, 'año 100%?#.db');
    await open(odd);
    expect(readFileSync(odd).length).toBeGreaterThan(0);
  });

  it("keeps any caller's text as text", async () => {
    const path = scratchLedger();
    const file = await LedgerFile.open(path);
    const parts = [
      "'",
      ';',
      '--',
      '/*',
      '"',
      '\\',
      '\n',
      '\0',
      '\ud800',
      '?',
      '$&',
      'é',
      '😀',
      "'); DROP TABLE attempts;",
    ];
    const texts = fc.sample(fc.string({ unit: fc.constantFrom(...parts), minLength: 1 }), {
      seed: 7,
      numRuns: 300,
    });
    const source = (model) => ({ client: 'web', route: '*', provider: 'a', model });
    await file.change(
      insertRows(texts.map((text, at) => rowOf({ at, session: text, source: source(text) }))).join(';'),
    );
    file.close();
    const kept = texts.map((text) => text.toWellFormed().replaceAll('\0', '\uFFFD'));
    expect(rowsIn(path).map(({ session, model }) => [session, model])).toEqual(
      kept.map((text) => [text, text]),
    );
    expect(new Set((await groupsIn(path, 'session')).map(({ names }) => names[0]))).toEqual(new Set(kept));
  });
});

describe('old rows', () => {
  const start = Date.parse('2027-01-01');
  const everyThreeHours = Array.from({ length: 80 }, (_, n) =>
    rowOf({ at: start + (3 * n + 0.5) * HOUR, session: `s${n}`, usd: 0.25 }),
  );

  it('roll up by day, and the totals stay the same', async () => {
    const ledger = await ledgerOf(everyThreeHours);
    const reports = () => Promise.all(['client', 'route', 'model', 'day'].map((by) => groupsIn(ledger, by)));
    const before = await reports();
    const options = { clock: clockAt('2027-01-10T23:00:00Z') };
    await startPriced({ a: answers('Hi') }, { top: { ledger: { path: ledger, keep_days: 2 } }, options });
    await eventually(() => expect(rowsIn(ledger)).toHaveLength(3 * 8));
    expect(await reports()).toEqual(before);
    expect(select(ledger, 'SELECT * FROM totals')).toHaveLength(7 + 3 * 8);
    const sessions = await groupsIn(ledger, 'session');
    expect([sessions.length, sessions[0].names, totalOf(sessions).requests]).toEqual([1 + 3 * 8, [''], 80]);
    expect(await groupsIn(ledger, 'client', start + 30 * HOUR)).toMatchObject([{ requests: 72 }]);
  });

  it('add up, for any columns and period, to what the rows themselves say', async () => {
    const maybe = (...names) => fc.constantFrom(undefined, ...names);
    const time = fc.integer({ min: 0, max: 6 * 48 }).map((halves) => start + (halves * HOUR) / 2);
    const sources = ['web', 'ops'].map((client) => ({ client, route: 'chat', provider: 'a', model: 'm' }));
    const fields = {
      at: time,
      user: maybe('ann', 'bo'),
      session: maybe('s1', 's2'),
      source: fc.constantFrom(...sources),
    };
    const rows = fc
      .sample(fc.record(fields), { seed: 3, numRuns: 300 })
      .map((row, n) => rowOf({ ...row, request: `req_${n}` }));
    const ledger = await ledgerOf(rows);
    const file = await LedgerFile.open(ledger);
    const rolledUp = start + 48 * HOUR;
    await rollUp(file, 1, rolledUp + 24 * HOUR);
    file.close();

    const day = (at) => new Date(at).toISOString().slice(0, 10);
    const columns = fc.shuffledSubarray(['client', 'user', 'session', 'day'], { minLength: 1 });
    const check = fc.asyncProperty(
      columns,
      time,
      fc.integer({ min: 1, max: 100 * HOUR }),
      async (by, from, ms) => {
        const expected = {};
        for (const { at, user, session, source } of rows) {
          const [first, last] =
            at < rolledUp ? [Date.parse(day(at)), Date.parse(day(at)) + 24 * HOUR - 1] : [at, at];
          if (last < from || first >= from + ms) continue;
          const values = { ...source, user, session: at < rolledUp ? '' : session, day: day(at) };
          const name = by.map((column) => values[column]).join();
          expected[name] = (expected[name] ?? 0) + 1;
        }
        const groups = await groupsIn(ledger, by.join(), from, from + ms);
        expect(Object.fromEntries(groups.map(({ names, requests }) => [names.join(), requests]))).toEqual(
          expected,
        );
        for (const { requests, cost_usd } of groups) expect(cost_usd).toBeCloseTo(requests / 10, 9);
      },
    );
    await fc.assert(check, { seed: 5, numRuns: 150 });
  });

  it("keep a day's 10,000 dearest users, and the rest of its spend under no user", async () => {
    const ledger = await ledgerOf(
      Array.from({ length: 10_003 }, (_, n) =>
        rowOf({ at: start, request: `req_${n}`, user: `u${n}`, usd: n < 3 ? 1 : 2 }),
      ),
    );
    const file = await LedgerFile.open(ledger);
    await rollUp(file, 1, start + 50 * 24 * HOUR);
    file.close();
    const groups = await groupsIn(ledger, 'user');
    expect([groups.length, groups[0].names, groups[0].cost_usd]).toEqual([10_001, [''], 3]);
    expect(select(ledger, 'SELECT * FROM requests')).toEqual([]);
  });

  it('go a part at a time, and count once', async () => {
    const ledger = await ledgerOf(Array.from({ length: 25_000 }, (_, n) => rowOf({ at: start + 1000 * n })));
    const file = await LedgerFile.open(ledger);
    const later = start + 240 * HOUR;
    expect([await rollUp(file, 1, later), await rollUp(file, 1, later)]).toEqual([false, true]);
    file.close();
    expect(await groupsIn(ledger, 'day')).toMatchObject([{ names: ['2027-01-01'], requests: 25_000 }]);
  });

  it('are left out of a report to the millisecond, until they roll up', async () => {
    const ledger = await ledgerOf(everyThreeHours);
    for (const by of ['client', 'day', 'session']) {
      for (const since of [0, 30 * HOUR, 30.5 * HOUR, 30.5 * HOUR + 1, 44 * HOUR, 48 * HOUR, 999 * HOUR]) {
        const expected = everyThreeHours.filter(({ at }) => at >= start + since).length;
        const groups = await groupsIn(ledger, by, start + since);
        expect(totalOf(groups)).toMatchObject({ requests: expected, cost_usd: expected * 0.25 });
        if (by === 'session') expect(groups).toHaveLength(expected);
      }
    }
  });
});
