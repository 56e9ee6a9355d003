import { dayOf } from '../calendar.js';
import { LedgerFile } from '../ledger/file.js';
import { asRowsOf, MEASURE_NAMES, type Measure, SESSION_TOTALS, SUMS, TOTALS } from '../ledger/summaries.js';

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

function addInto(total: Sums, part: Sums): void {
  for (const name of MEASURE_NAMES) total[name] += part[name];
}

async function readOne(path: string, by: By, since: number): Promise<Group[]> {
  const file = await LedgerFile.read(path);
  try {
    const [rolledUp] = await file.query<{ until: number }>('SELECT until FROM rolled_up');
    // Of a day that is rolled up, only the whole is known.
    const from = since < (rolledUp?.until ?? 0) ? dayOf(since) : since;
    const [answer] = await file.query<{ groups: string }>(selectGroups(by, from));
    return (JSON.parse(answer?.groups ?? '[]') as [string[], ...number[]][]).map((values) => {
      const group = { names: values[0] } as unknown as Group;
      MEASURE_NAMES.forEach((name, index) => {
        group[name] = values[index + 1] as number;
      });
      return group;
    });
  } finally {
    file.close();
  }
}

/** Whole steps come from a summary, and the part of a step before them from the attempts. */
function selectGroups(by: By, from: number): string {
  const summary = by === 'session' ? SESSION_TOTALS : TOTALS;
  const names = Object.values(GROUPINGS[by]);
  const whole = Math.ceil(from / summary.stepMs) * summary.stepMs;
  // One JSON text crosses from the driver many times faster than its rows would.
  return `SELECT '[' || ifnull(group_concat(line), '') || ']' AS groups FROM (
    SELECT json_array(json_array(${names}), ${SUMS}) AS line FROM (
      SELECT * FROM ${summary.table} WHERE start >= ${whole}
      UNION ALL ${asRowsOf(summary, `at >= ${from} AND at < ${whole}`)}
    ) GROUP BY ${names})`;
}
