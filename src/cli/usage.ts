import { ConfigError, loadLedger } from '../config/index.js';
import { duration } from '../config/values.js';
import { printable } from '../core/printable.js';
import { DAY_MS, FOR_EVER, type Period, periodOf, timestamp } from '../features/spend/calendar.js';
import type { By } from '../features/spend/report/columns.js';
import { LedgerSet } from '../features/spend/report/ledger-set.js';
import { readUsage } from '../features/spend/report/read.js';
import { asCsv, asJson } from '../features/spend/report/records.js';
import { asTable } from '../features/spend/report/table.js';

export interface UsageOptions {
  config?: string;
  since?: string;
  until?: string;
  month?: string;
  by: By;
  json?: boolean;
  csv?: boolean;
}

const DEFAULT_SPAN_MS = 30 * DAY_MS;
const MONTH = /^[2-9]\d{3}-(?:0[1-9]|1[0-2])$/;
const DATE = /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d(?::\d\d(?:\.\d{1,3})?)?)(Z|[+-]\d\d:\d\d)?)?$/;

/** Reports what was spent. It only reads, so proxies may be writing meanwhile. */
export async function usage(ledgers: string[], options: UsageOptions): Promise<void> {
  const { config, by, json, csv } = options;
  const period = periodIn(options);
  const named = ledgers.length > 0 ? ledgers : [await ledgerIn(config)];
  await LedgerSet.read(named, async (set) => {
    const groups = await readUsage(set, by, period);
    const warnings = (await set.warnings(period)).map((warning) => `Warning: ${printable(warning)}`);
    if (!json && !csv) return console.log([asTable(groups, by, period), ...warnings].join('\n'));
    console.log(json ? asJson(groups, by) : asCsv(groups, by));
    for (const warning of warnings) console.error(warning);
  });
}

function periodIn({ since, until, month }: UsageOptions): Period {
  if (month !== undefined) {
    if (MONTH.test(month)) return periodOf('month', Date.parse(month));
    throw new ConfigError(`--month: "${printable(month)}" is not a month such as 2026-11.`);
  }
  const end = until === undefined ? FOR_EVER : timeOf('--until', until);
  const start = Math.max(
    0,
    since === undefined ? Math.min(end, Date.now()) - DEFAULT_SPAN_MS : timeOf('--since', since),
  );
  if (start < end) return { start, end };
  throw new ConfigError(`--until must be later than --since, which is ${timestamp(start)}.`);
}

function timeOf(option: string, text: string): number {
  const ago = duration.safeParse(text);
  if (ago.success) return Math.floor(Date.now() - ago.data);
  const [, day, clock = '00:00', zone = 'Z'] = DATE.exec(text) ?? [];
  const time = Date.parse(`${day}T${clock}${zone}`);
  // `Date` takes 30 February for a day in March.
  if (day && !Number.isNaN(time) && new Date(day).toISOString().startsWith(day)) return time;
  throw new ConfigError(
    `${option}: "${printable(text)}" is neither a duration such as 7d or 12h, nor a date such as 2026-01-31.`,
  );
}

async function ledgerIn(file: string | undefined): Promise<string> {
  const ledger = await loadLedger({ file });
  if (ledger) return ledger.path;
  throw new ConfigError(
    'No ledger is configured. Add `ledger: usage.db` to the config, or name a file: `understudy usage usage.db`.',
  );
}
