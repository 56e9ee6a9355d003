import { copyFileSync } from 'node:fs';
import { join } from 'node:path';
import Database from 'libsql';
import { onTestFinished } from 'vitest';
import { FOR_EVER } from '../../../src/features/spend/calendar.js';
import { LedgerFile } from '../../../src/features/spend/ledger/file.js';
import { insertRows } from '../../../src/features/spend/ledger/rows.js';
import { LedgerSet } from '../../../src/features/spend/report/ledger-set.js';
import { readUsage } from '../../../src/features/spend/report/read.js';
import { scratchFolder, startCli } from '../../support/process.js';
import { ADMIN_KEY, startChain } from '../../support/proxy.js';

/** The scripted provider's usual 12 + 8 tokens cost $0.10 at this price. */
export const PRICE = { input: 5000, output: 5000 };
export const WEB = { key: 'web-0123456789abcdef' };
export const AS_WEB = { headers: { authorization: `Bearer ${WEB.key}` } };

export const scratchLedger = () => join(scratchFolder(), 'usage.db');

export function copyOf(fixture) {
  const path = scratchLedger();
  copyFileSync(new URL(fixture, import.meta.url), path);
  return path;
}

/** A chain whose targets all have `PRICE`, with a ledger and the one client `web`. */
export async function startPriced(scripts, { ledger = scratchLedger(), web, top, ...settings } = {}) {
  const targets = Object.fromEntries(Object.keys(scripts).map((name) => [name, { price: PRICE }]));
  const chain = await startChain(scripts, {
    targets,
    top: { ledger, admin_key: ADMIN_KEY, clients: { web: { ...WEB, ...web } }, ...top },
    ...settings,
  });
  const ask = (body, headers) => chain.proxy.chat(body, { headers: { ...AS_WEB.headers, ...headers } });
  return { ...chain, ledger, ask };
}

/** A connection of the test's own. */
export function connect(path) {
  const database = new Database(path, { timeout: 2000 });
  onTestFinished(() => database.open && database.close());
  return database;
}

export const select = (path, sql) => connect(path).prepare(sql).all();
export const rowsIn = (path) => select(path, 'SELECT * FROM attempts ORDER BY at, rowid');
export const groupsIn = (path, by = 'client', start = 0, end = FOR_EVER) =>
  LedgerSet.read([path], (ledgers) => readUsage(ledgers, by.split(','), { start, end }));

/** Runs the built command to its end. */
export async function run(args, options) {
  const { exited, output } = startCli(args, options);
  return { code: await exited, output: output() };
}

export function clockAt(time) {
  const clock = () => clock.now;
  clock.now = Date.parse(time);
  return clock;
}

const SOURCE = { client: 'web', route: 'chat', provider: 'a', model: 'a-model' };

/** A row as the ledger takes it: one request, for $0.10. */
export function rowOf(fields) {
  const usage = { prompt: 12, completion: 8, cached: 0, cacheWrite: 0, reasoning: 0, estimated: false };
  const ending = { key: 'abcd1234', result: 'ok', purpose: 'answer', usage, usd: 0.1, counted: true };
  const row = { at: Date.now(), request: 'req_1', ...ending, ...fields, source: fields?.source ?? SOURCE };
  return row.usd === undefined ? { unpriced: 'tokens', ...row } : row;
}

/** A new ledger that holds these rows. */
export async function ledgerOf(rows) {
  const path = scratchLedger();
  const file = await LedgerFile.open(path);
  await file.change(insertRows(rows).join(';'));
  file.close();
  return path;
}
