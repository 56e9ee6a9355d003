import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { scratchFolder } from '../../support/process.js';
import { ledgerOf, rowOf, run, scratchLedger } from './support.js';

const at = Date.parse('2026-03-02T10:00:00Z');
const from = (client, model = 'a-model') => ({ client, route: 'chat', provider: 'a', model });
const ROWS = [
  rowOf({ at, usd: 1.5 }),
  rowOf({ at, usd: 0.5, purpose: 'recovery', result: 'connection', counted: false }),
  rowOf({ at, usd: 0.25, source: from('ops') }),
  rowOf({ at, usd: undefined, source: from('ops', 'home-made') }),
  rowOf({ at: at + 86_400_000, usd: undefined, source: from('lab', 'home-made') }),
];

const report = async (rows, ...args) =>
  (await run(['usage', await ledgerOf(rows), '--since', '2026-03-01', ...args])).output;

describe('understudy usage', () => {
  it('prints a table with bars, what recovery cost, and what is unpriced', async () => {
    expect((await report(ROWS, '--by', 'client')).split('\n')).toEqual([
      'Since 2026-03-01T00:00:00Z',
      '',
      'client  requests  saved  attempts  tokens in  tokens out  recovery      cost',
      'web            1      0         2         24          16     $0.50     $2.00  ████████████████████',
      'ops            2      0         2         24          16     $0.00    $0.25+  ██▌',
      'lab            1      0         1         12           8            unpriced',
      'total          4      0         5         60          40     $0.50    $2.25+',
      '',
      'Recovery cost $0.50, 22.2% of the total.',
      '+ Something that 2 of the attempts used is unpriced, and in no cost above.',
      '40 tokens are unpriced, and in no cost above. Give their targets a `price`.',
      '',
    ]);
  });

  it('gives JSON rows, with no cost for what is unpriced', async () => {
    expect(JSON.parse(await report(ROWS, '--json'))).toMatchObject([
      { provider: 'a', model: 'a-model', requests: 2, attempts: 3, cost_usd: 2.25, recovery_usd: 0.5 },
      { provider: 'a', model: 'home-made', requests: 2, cost_usd: null, unpriced_tokens: 40 },
    ]);
    expect(JSON.parse(await report(ROWS, '--json', '--by', 'day'))).toMatchObject([
      { day: '2026-03-02' },
      { day: '2026-03-03' },
    ]);
  });

  it('groups by several columns, in the order given', async () => {
    const rows = ROWS.map((row, n) => ({ ...row, request: `req_${n}`, user: ['ann', 'bo', 'ann'][n] }));
    expect((await report(rows, '--by', 'client, user,model')).split('\n').slice(2, 9)).toEqual([
      'client  user    model        requests  saved  attempts  tokens in  tokens out  recovery      cost',
      'web     ann     a/a-model           1      0         1         12           8     $0.00     $1.50  ████████████████████',
      'web     bo      a/a-model           0      0         1         12           8     $0.50     $0.50  ██████▊',
      'ops     ann     a/a-model           1      0         1         12           8     $0.00     $0.25  ███▍',
      'lab     (none)  a/home-made         1      0         1         12           8            unpriced',
      'ops     (none)  a/home-made         1      0         1         12           8            unpriced',
      'total                               4      0         5         60          40     $0.50    $2.25+',
    ]);
    expect(await report(rows, '--by', 'day,user', '--csv')).toMatch(
      /^day,user,requests,.*\n2026-03-02,ann,2,.*\n2026-03-02,bo,0,.*\n2026-03-02,,1,.*\n2026-03-03,,1,.*\n$/,
    );
  });

  it('takes a month, or an end that is left out', async () => {
    const times = ['2026-10-31T23:59:59.999Z', '2026-11-01', '2026-11-30T23:59:59.999Z', '2026-12-01'];
    const ledger = await ledgerOf(times.map((time, n) => rowOf({ at: Date.parse(time), usd: 2 ** n })));
    const spent = async (...args) =>
      JSON.parse((await run(['usage', ledger, '--json', ...args])).output)[0].cost_usd;
    expect(await spent('--month', '2026-11')).toBe(6);
    expect(await spent('--until', '2026-12-01')).toBe(6);
    expect(await spent('--since', '2026-10-01', '--until', '2026-11-30T23:59')).toBe(3);
    expect((await run(['usage', ledger, '--month', '2026-11'])).output).toMatch(
      /^Since 2026-11-01T00:00:00Z, until 2026-12-01T00:00:00Z\n/,
    );
  });

  it.each([
    ['--month 2026-13', 'not a month'],
    ['--month 2026-11 --since 7d', 'cannot be used with'],
    ['--until tomorrow', '--until: "tomorrow" is neither'],
    ['--since 2026-11-02 --until 2026-11-01', 'must be later'],
    ['--by client,team', 'Allowed choices are client, user'],
  ])('refuses %s', async (args, why) => {
    expect(await run(['usage', ...args.split(' ')])).toEqual({
      code: 1,
      output: expect.stringContaining(why),
    });
  });

  it('adds up several ledgers, and counts one that is named twice once', async () => {
    const [one, two] = [
      await ledgerOf([rowOf()]),
      await ledgerOf([rowOf({ request: 'req_2' }), rowOf({ request: 'req_3' })]),
    ];
    const { output } = await run(['usage', one, two, one, '--by', 'route', '--json']);
    expect(JSON.parse(output)).toMatchObject([{ route: 'chat', requests: 3, cost_usd: 0.3 }]);
  });

  it('shows the requests that were saved in a period', async () => {
    const rows = [at - 2 * 86_400_000, at, at + 1].map((at) => rowOf({ at, saved: true }));
    expect(await report([...rows, rowOf({ at })])).toMatch(/^total +3 +2 .*\n\nSaved: 2 of 3 requests/m);
  });

  it('takes a duration for --since', async () => {
    const ledger = await ledgerOf([
      rowOf({ at: Date.now() - 3 * 3_600_000 }),
      rowOf({ at: Date.now() - 60_000 }),
    ]);
    expect(JSON.parse((await run(['usage', ledger, '--since', '2h', '--json'])).output)).toMatchObject([
      { requests: 1 },
    ]);
    expect((await run(['usage', ledger, '--since', '1s', '--json'])).output).toBe('[]\n');
  });

  it('sums the tail of a long table in one line', async () => {
    const rows = Array.from({ length: 60 }, (_, n) => rowOf({ at, session: `s${n}` }));
    expect(await report(rows, '--by', 'session')).toMatch(/\(10 more\) +10 .*\$1\.00\ntotal +60 /);
  });

  it.each(['session', 'user'])('keeps a %s from steering a terminal or a spreadsheet', async (column) => {
    const sessions = ['=1+1', ' @SUM(A1)', '-2,"x"', 'a;+1', '\u001b[2J\u009b\u202e', 'two\n=lines'];
    const rows = sessions.map((session, n) =>
      rowOf({ at, request: `req_${n}`, [column]: session, usd: 9 - n }),
    );
    const [table, csv, json] = await Promise.all(
      [[], ['--csv'], ['--json']].map((format) => report(rows, '--by', column, ...format)),
    );
    for (const output of [table, csv, json])
      expect(output.replaceAll('\n', '')).not.toMatch(/[\p{Cc}\u202e]/u);
    expect(JSON.parse(json).map((row) => row[column])).toEqual(sessions);
    expect(
      csv
        .trim()
        .split('\n')
        .slice(1)
        .map((line) => line.split(',1,1,12,')[0]),
    ).toEqual([
      "'=1+1",
      "' @SUM(A1)",
      `"'-2,""x"""`,
      `"a;'+1"`,
      '\\u001b[2J\\u009b\\u202e',
      'two\\u000a=lines',
    ]);
  });

  it.each(['yesterday', '7', '2026-02-30'])('refuses --since %s', async (since) => {
    expect(await run(['usage', '--since', since])).toEqual({
      code: 1,
      output: expect.stringContaining('neither a duration'),
    });
  });

  it("finds the config's ledger with none of its keys set", async () => {
    const cwd = scratchFolder();
    writeFileSync(
      join(cwd, 'understudy.yaml'),
      'providers: { openai: { keys: "${KEYS}" } }\nledger: ${LEDGER}',
    );
    const env = { LEDGER: await ledgerOf([rowOf()]) };
    const { output } = await run(['usage', '--by', 'client', '--json'], { cwd, env });
    expect(JSON.parse(output)).toMatchObject([{ client: 'web', cost_usd: 0.1 }]);
    expect((await run(['usage'], { cwd })).output).toMatch(/^understudy.yaml:2: ledger: the variable LEDGER/);
  });

  it('says so when there is no ledger, and makes none', async () => {
    const absent = scratchLedger();
    expect(await run(['usage', absent])).toEqual({
      code: 1,
      output: expect.stringContaining('no such file'),
    });
    expect(existsSync(absent)).toBe(false);
    const cwd = scratchFolder();
    expect((await run(['usage'], { cwd })).output).toContain('No ledger is configured');
    writeFileSync(join(cwd, 'understudy.yaml'), 'routes: { chat: [ollama/qwen3] }');
    expect(await run(['usage'], { cwd })).toEqual({
      code: 1,
      output: expect.stringContaining('Add `ledger: usage.db`'),
    });
  });
});
