import type { Period } from '../calendar.js';
import { LedgerFile } from '../ledger/file.js';
import { MEASURE_NAMES, type Measure, SUMS } from '../ledger/summaries.js';
import { type By, fieldsOf } from './columns.js';
import { selectUsed } from './select.js';

export type Sums = Record<Measure, number>;

export interface Group extends Sums {
  /** The values of `fieldsOf(by)`. Calls with no session or user have an empty one. */
  readonly names: readonly string[];
}

/** Adds up the ledgers. Groups come dearest first, within each day if `day` leads. */
export async function readUsage(paths: readonly string[], by: By, period: Period): Promise<Group[]> {
  const groups = new Map<string, Group>();
  for (const path of paths) {
    for (const group of await readOne(path, by, period)) {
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
export function isUnpriced({ unpriced_tokens, prompt_tokens, completion_tokens }: Sums): boolean {
  return unpriced_tokens > 0 && unpriced_tokens >= prompt_tokens + completion_tokens;
}

/** Without the dust that sums of floats leave. */
export const rounded = (sum: number): number =>
  Number.isInteger(sum) ? sum : Math.max(0, Math.round(sum * 1e10) / 1e10);

function addInto(total: Sums, part: Sums): void {
  for (const name of MEASURE_NAMES) total[name] += part[name];
}

async function readOne(path: string, by: By, period: Period): Promise<Group[]> {
  const file = await LedgerFile.read(path);
  try {
    // The proxy may write, or roll up, between two queries.
    await file.run('BEGIN');
    const rows = await selectUsed(
      file,
      fieldsOf(by).filter((name) => name !== 'day'),
      period,
    );
    const [answer] = await file.query<{ groups: string }>(selectGroups(by, rows));
    return (JSON.parse(answer?.groups ?? '[]') as [string[], ...number[]][]).map((values) => {
      const group = { names: values[0] } as unknown as Group;
      MEASURE_NAMES.forEach((name, index) => {
        group[name] = rounded(values[index + 1] as number);
      });
      return group;
    });
  } finally {
    // The driver keeps a closed file's lock until its statements are collected.
    await file.run('ROLLBACK').catch(() => {});
    file.close();
  }
}

function selectGroups(by: By, rows: string): string {
  const names = fieldsOf(by).map((name) => (name === 'day' ? "date(start / 1000, 'unixepoch')" : name));
  // One JSON text crosses from the driver many times faster than its rows would.
  return `SELECT '[' || ifnull(group_concat(line), '') || ']' AS groups FROM (
    SELECT json_array(json_array(${names}), ${SUMS}) AS line FROM (${rows})
    GROUP BY ${names} HAVING sum(attempts) > 0)`;
}
