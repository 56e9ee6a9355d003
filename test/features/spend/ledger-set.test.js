import { execFileSync } from 'node:child_process';
import { describe, expect, it } from 'vitest';
import { FOR_EVER } from '../../../src/features/spend/calendar.js';
import { LedgerFile } from '../../../src/features/spend/ledger/file.js';
import { OtherLedgers } from '../../../src/features/spend/ledger/other-ledgers.js';
import { rollUp } from '../../../src/features/spend/ledger/roll-up.js';
import { insertRows } from '../../../src/features/spend/ledger/rows.js';
import { LedgerSet } from '../../../src/features/spend/report/ledger-set.js';
import { readUsage, totalOf } from '../../../src/features/spend/report/read.js';
import { LocalTotal } from '../../../src/state/coordinator.js';
import { eventually } from '../../support/process.js';
import { answers } from '../../support/upstream.js';
import { REDIS_SERVER, startRedis } from '../fleet/support.js';
import { copyOf, ledgerOf, rowOf, run, scratchLedger, startPriced } from './support.js';

const DAY = 86_400_000;
const START = Date.parse('2026-03-01');
const rows = (name, from, count) =>
  Array.from({ length: count }, (_, n) => rowOf({ request: `${name}_${n}`, at: START + (from + n) * DAY }));

const read = (paths, period = { start: 0, end: FOR_EVER }) =>
  LedgerSet.read(paths, async (set) => ({
    requests: totalOf(await readUsage(set, ['client'], period)).requests,
    warnings: (await set.warnings(period)).join('\n'),
  }));

function backUp(path) {
  const copy = scratchLedger();
  return change(path, (file) => file.run(`VACUUM INTO '${copy}'`)).then(() => copy);
}

async function change(path, work) {
  const file = await LedgerFile.open(path);
  await work(file);
  await file.checkpointAndClose();
}

const add = (path, more) => change(path, (file) => file.change(insertRows(more).join(';')));

describe('several ledgers', () => {
  it('leave out a backup, in whichever order they are named', async () => {
    const live = await ledgerOf(rows('a', 0, 5));
    const backup = await backUp(live);
    await add(live, rows('b', 5, 2));
    const other = await ledgerOf(rows('c', 0, 3));
    const expected = { requests: 10, warnings: `${backup} is a copy of ${live}, and was not added.` };
    expect(await read([backup, other, live])).toEqual(expected);
    expect(await read([live, backup, other])).toEqual(expected);
    await change(live, (file) => rollUp(file, 1, START + 50 * DAY));
    expect(await read([backup, other, live])).toEqual(expected);
  });

  it('count once what a copy shares with its original, where both were written to since', async () => {
    const original = await ledgerOf(rows('a', 0, 9));
    const copy = await backUp(original);
    await add(original, rows('b', 9, 4));
    await add(copy, rows('c', 9, 3));
    expect(await read([copy, original])).toEqual({
      requests: 16,
      warnings: expect.stringContaining('began as a copy'),
    });
  });

  it('are both counted if one was copied from the other while it was empty', async () => {
    const original = await ledgerOf([]);
    const copy = await backUp(original);
    await add(original, rows('a', 0, 2));
    await add(copy, rows('b', 0, 2));
    expect(await read([copy, original])).toEqual({ requests: 4, warnings: '' });
  });

  it('know a copy in format 1, also after the original was migrated', async () => {
    const [original, copy] = [copyOf('ledger-v1.sqlite'), copyOf('ledger-v1.sqlite')];
    expect(await read([copy, original])).toMatchObject({ requests: 2 });
    await change(original, (file) => rollUp(file, 1, Date.parse('2030-01-01')));
    expect(await read([copy, original])).toMatchObject({ requests: 2 });
  });

  it("say that a replica's ledger is missing, for the days on which it was written", async () => {
    const total = new LocalTotal();
    const paths = [await ledgerOf(rows('a', 0, 1)), await ledgerOf(rows('b', 0, 1))];
    const replica = () => new OtherLedgers({ total: () => total });
    for (const path of paths) await change(path, (file) => replica().announce(file, START));
    await change(paths[0], (file) => replica().saveTo(file, START));
    expect((await read([paths[0]])).warnings).toContain('other replicas wrote 1 more ledger');
    expect(await read(paths)).toEqual({ requests: 2, warnings: '' });
    expect((await read([paths[0]], { start: START + DAY, end: FOR_EVER })).warnings).toBe('');
  });
});

it('names the -wal file that a plain copy of a ledger in use lacks', async () => {
  const { ask, ledger, proxy } = await startPriced({ a: answers('Hi') });
  // Another process copies, because closing a file in this one would drop SQLite's locks on it.
  function plainCopy() {
    const copy = scratchLedger();
    execFileSync('cp', [ledger, copy]);
    return copy;
  }
  await ask();
  expect((await run(['usage', plainCopy()])).output).toContain('-wal');
  await eventually(async () => expect((await read([plainCopy()])).warnings).toContain('-wal is missing'));
  expect(await read([ledger])).toEqual({ requests: 1, warnings: '' });
  expect(await read([await backUp(ledger)])).toEqual({ requests: 1, warnings: '' });
  await proxy.close();
  expect(await read([plainCopy()])).toEqual({ requests: 1, warnings: '' });
});

it.skipIf(!REDIS_SERVER)("hears of another replica's ledger through Redis", async () => {
  const top = { redis: (await startRedis()).url };
  const one = await startPriced({ a: answers('Hi') }, { top });
  await one.ask();
  const two = await startPriced({ a: answers('Hi') }, { top });
  await two.ask();
  for (const { ledger } of [one, two])
    await eventually(async () => expect((await read([ledger])).warnings).toContain('1 more ledger'));
  expect((await run(['usage', one.ledger])).output).toContain('Warning: This total is incomplete');
  expect(await read([one.ledger, two.ledger])).toEqual({ requests: 2, warnings: '' });
});
