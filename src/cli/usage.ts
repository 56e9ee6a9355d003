import { realpath } from 'node:fs/promises';
import { ConfigError, loadLedger } from '../config/index.js';
import { duration } from '../config/values.js';
import { printable } from '../core/printable.js';
import { type By, readUsage } from '../features/spend/report/read.js';
import { asCsv, asJson } from '../features/spend/report/records.js';
import { asTable } from '../features/spend/report/table.js';

export interface UsageOptions {
  config?: string;
  since: string;
  by: By;
  json?: boolean;
  csv?: boolean;
}

const DATE = /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d(?::\d\d(?:\.\d{1,3})?)?)(Z|[+-]\d\d:\d\d)?)?$/;

/** Reports what was spent. It only reads, so proxies may be writing meanwhile. */
export async function usage(
  ledgers: string[],
  { config, since, by, json, csv }: UsageOptions,
): Promise<void> {
  const from = Math.max(0, timeOf(since));
  const named = ledgers.length > 0 ? ledgers : [await ledgerIn(config)];
  // A file that is named twice counts once.
  const paths = new Set(await Promise.all(named.map((path) => realpath(path).catch(() => path))));
  const groups = await readUsage([...paths], by, from);
  console.log(json ? asJson(groups, by) : csv ? asCsv(groups, by) : asTable(groups, by, from));
}

function timeOf(since: string): number {
  const ago = duration.safeParse(since);
  if (ago.success) return Date.now() - ago.data;
  const [, day, clock = '00:00', zone = 'Z'] = DATE.exec(since) ?? [];
  const time = Date.parse(`${day}T${clock}${zone}`);
  // `Date` takes 30 February for a day in March.
  if (day && !Number.isNaN(time) && new Date(day).toISOString().startsWith(day)) return time;
  throw new ConfigError(
    `--since: "${printable(since)}" is neither a duration such as 7d or 12h, nor a date such as 2026-01-31.`,
  );
}

async function ledgerIn(file: string | undefined): Promise<string> {
  const ledger = await loadLedger({ file });
  if (ledger) return ledger.path;
  throw new ConfigError(
    'No ledger is configured. Add `ledger: usage.db` to the config, or name a file: `understudy usage usage.db`.',
  );
}
