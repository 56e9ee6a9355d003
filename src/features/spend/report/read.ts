import { dayOf } from '../calendar.js';
import { LedgerFile } from '../ledger/file.js';
import {
  asRowsOf,
  MEASURE_NAMES,
  type Measure,
  SESSION_TOTALS,
  SUMS,
  type Summary,
  TOTALS,
} from '../ledger/summaries.js';

/** For each `--by`: the columns that name a group, and how they are found in a summary. */
const GROUPINGS = {
  client: { client: 'client' },
  route: { route: 'route' },
  model: { provider: 'provider', model: 'model' },
  day: { day: "date(start / 1000, 'unixepoch')" },
  session: { session: 'session' },
};

export type By = keyof typeof GROUPINGS;
export type Sums = Record<Measure, number>;

export interface Group extends Sums {
  /** The values of `columnsOf(by)`. Calls with no session have an empty one. */
  readonly names: readonly string[];
}

export const columnsOf = (by: By): string[] => Object.keys(GROUPINGS[by]);

/** Adds up the ledgers. Days come in order, and other groups dearest first. */
export async function readUsage(paths: readonly string[], by: By, since: number): Promise<Group[]> {
  const groups = new Map<string, Group>();
  for (const path of paths) {
    for (const group of await readOne(path, by, since)) {
      const key = group.names.join('\0');
      const known = groups.get(key);
      if (known) addInto(known, group);
      else groups.set(key, group);
    }
  }
  const inOrder = (a: Group, b: Group) => (String(a.names) < String(b.names) ? -1 : 1);
  const dearestFirst = (a: Group, b: Group) => b.cost_usd - a.cost_usd || b.requests - a.requests;
  return [...groups.values()].sort(by === 'day' ? inOrder : dearestFirst);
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

async function readOne(path: string, by: By, since: number): Promise<Group[]> {
  const file = await LedgerFile.read(path);
  try {
    const [rolledUp] = await file.query<{ until: number }>('SELECT until FROM rolled_up');
    // Of a day that is rolled up, only the whole is known.
    const from = since < (rolledUp?.until ?? 0) ? dayOf(since) : since;
    const rows = await rowsSince(from, by === 'session' ? SESSION_TOTALS : TOTALS, file);
    const [answer] = await file.query<{ groups: string }>(selectGroups(by, rows));
    return (JSON.parse(answer?.groups ?? '[]') as [string[], ...number[]][]).map((values) => {
      const group = { names: values[0] } as unknown as Group;
      MEASURE_NAMES.forEach((name, index) => {
        group[name] = rounded(values[index + 1] as number);
      });
      return group;
    });
  } finally {
    file.close();
  }
}

/**
 * Whole steps come from the summary. The step that `from` cuts is made up from the attempts on whichever
 * side has fewer: those after it are added, or those before it are taken from the whole.
 */
async function rowsSince(from: number, summary: Summary, file: LedgerFile): Promise<string> {
  const start = from - (from % summary.stepMs);
  const end = start + summary.stepMs;
  const before = `at >= ${start} AND at < ${from}`;
  const after = `at >= ${from} AND at < ${end}`;
  const count = (where: string) => `(SELECT count(*) FROM attempts WHERE ${where})`;
  const [sides] = await file.query<{ adds: number }>(`SELECT ${count(after)} < ${count(before)} AS adds`);
  const steps = (first: number) => `SELECT * FROM ${summary.table} WHERE start >= ${first}`;
  if (sides?.adds) return `${steps(end)} UNION ALL ${asRowsOf(summary, after)}`;
  const negated = MEASURE_NAMES.map((name) => `-${name}`);
  return `${steps(start)} UNION ALL SELECT start, ${summary.columns}, ${negated} FROM (${asRowsOf(summary, before)})`;
}

function selectGroups(by: By, rows: string): string {
  const names = Object.values(GROUPINGS[by]);
  // One JSON text crosses from the driver many times faster than its rows would.
  return `SELECT '[' || ifnull(group_concat(line), '') || ']' AS groups FROM (
    SELECT json_array(json_array(${names}), ${SUMS}) AS line FROM (${rows})
    GROUP BY ${names} HAVING sum(attempts) > 0)`;
}
