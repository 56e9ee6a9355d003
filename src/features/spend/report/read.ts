import type { Period } from '../calendar.js';
import type { LedgerFile } from '../ledger/file.js';
import { MEASURE_NAMES, type Measure, SUMS } from '../ledger/summaries.js';
import { type By, fieldsOf } from './columns.js';
import type { LedgerSet } from './ledger-set.js';
import { selectUsed } from './select.js';

export type Sums = Record<Measure, number>;

export interface Group extends Sums {
  /** The values of `fieldsOf(by)`. It is empty where the requests had no session, or no user. */
  readonly names: readonly string[];
}

/** Adds up the ledgers. The costliest groups come first, within each day if `day` is the first column. */
export async function readUsage({ members }: LedgerSet, by: By, period: Period): Promise<Group[]> {
  const groups = new Map<string, Group>();
  for (const { file, from } of members.filter(({ from }) => from < period.end)) {
    for (const group of await readOne(file, by, { start: Math.max(period.start, from), end: period.end })) {
      const key = group.names.join('\0');
      const known = groups.get(key);
      if (known) addInto(known, group);
      else groups.set(key, group);
    }
  }
  const byDay = (a: Group, b: Group) => Date.parse(a.names[0] as string) - Date.parse(b.names[0] as string);
  const dearestFirst = (a: Group, b: Group) => b.cost_usd - a.cost_usd || b.requests - a.requests;
  return [...groups.values()].sort((a, b) => (by[0] === 'day' && byDay(a, b)) || dearestFirst(a, b));
}

export function totalOf(groups: readonly Sums[]): Sums {
  const total = Object.fromEntries(MEASURE_NAMES.map((name) => [name, 0])) as Sums;
  for (const group of groups) addInto(total, group);
  return total;
}

/** Tokens were billed, and none of them has a price. */
export function isUnpriced({ cost_usd, unpriced_tokens, prompt_tokens, completion_tokens }: Sums): boolean {
  return cost_usd === 0 && unpriced_tokens > 0 && unpriced_tokens >= prompt_tokens + completion_tokens;
}

/** Removes the rounding errors that sums of floats gather. */
export const rounded = (sum: number): number =>
  Number.isInteger(sum) ? sum : Math.max(0, Math.round(sum * 1e10) / 1e10);

function addInto(total: Sums, part: Sums): void {
  for (const name of MEASURE_NAMES) total[name] += part[name];
}

async function readOne(file: LedgerFile, by: By, period: Period): Promise<Group[]> {
  const columns = fieldsOf(by).filter((name) => name !== 'day');
  const rows = await selectUsed(file, columns, period);
  const [answer] = await file.query<{ groups: string }>(selectGroups(by, rows));
  return (JSON.parse(answer?.groups ?? '[]') as [string[], ...number[]][]).map((values) => {
    const group = { names: values[0] } as unknown as Group;
    MEASURE_NAMES.forEach((name, index) => {
      group[name] = rounded(values[index + 1] as number);
    });
    return group;
  });
}

function selectGroups(by: By, rows: string): string {
  const names = fieldsOf(by).map((name) => (name === 'day' ? "date(start / 1000, 'unixepoch')" : name));
  // One JSON text crosses from the driver many times faster than its rows would.
  return `SELECT '[' || ifnull(group_concat(line), '') || ']' AS groups FROM (
    SELECT json_array(json_array(${names}), ${SUMS}) AS line FROM (${rows})
    GROUP BY ${names} HAVING sum(attempts) > 0)`;
}
