import { DAY_MS, HOUR_MS } from '../calendar.js';

/** What is summed, and what one row of `attempts` adds to each sum. */
const MEASURES = {
  requests: 'counted',
  attempts: '1',
  prompt_tokens: 'prompt_tokens',
  completion_tokens: 'completion_tokens',
  cached_tokens: 'cached_tokens',
  estimated_tokens: 'iif(estimated, prompt_tokens + completion_tokens, 0)',
  unpriced_tokens: 'iif(cost_usd IS NULL, prompt_tokens + completion_tokens, 0)',
  cost_usd: 'ifnull(cost_usd, 0)',
  recovery_usd: "iif(purpose = 'recovery', ifnull(cost_usd, 0), 0)",
  saved: 'saved',
  estimated_usd: 'iif(estimated OR price_estimated, ifnull(cost_usd, 0), 0)',
  unpriced_attempts: '(unpriced IS NOT NULL)',
};

export type Measure = keyof typeof MEASURES;
export const MEASURE_NAMES = Object.keys(MEASURES) as Measure[];
export const SUMS = MEASURE_NAMES.map((name) => `sum(${name})`).join();

/** How attempts are grouped: by steps of time, and by some columns. */
export interface Shape {
  readonly stepMs: number;
  /** The columns that, with `start`, name one row. */
  readonly columns: readonly string[];
  /** An SQL condition, for a table that covers only some attempts. */
  readonly only?: string;
}

/** Sums that are kept up as rows are written, so that a report need not read the rows. */
export interface Summary extends Shape {
  readonly table: string;
}

export const TOTALS: Summary = {
  table: 'totals',
  stepMs: HOUR_MS,
  columns: ['client', 'route', 'provider', 'model'],
};
export const SESSION_TOTALS: Summary = { table: 'session_totals', stepMs: DAY_MS, columns: ['session'] };
export const USER_TOTALS: Summary = {
  table: 'user_totals',
  stepMs: DAY_MS,
  columns: [...TOTALS.columns, 'user'],
  only: 'user IS NOT NULL',
};
export const SUMMARIES = [TOTALS, SESSION_TOTALS, USER_TOTALS];

/** The key of the summary's row that an attempt belongs to. */
export function keyIn({ stepMs, columns }: Shape): string {
  const named = columns.map((name) => `ifnull(${name}, '') AS ${name}`);
  return `at - at % ${stepMs} AS start, ${named}`;
}

/** Selects attempts in the shape of the summary's rows. */
export function asRowsOf(shape: Shape, where: string): string {
  const measures = Object.entries(MEASURES).map(([name, value]) => `${value} AS ${name}`);
  return `SELECT ${keyIn(shape)}, ${measures} FROM attempts WHERE ${where} AND ${shape.only ?? 'true'}`;
}

/** SQL that adds the selected rows to a summary. The rows must have the summary's shape. */
export function addTo({ table, columns }: Summary, rows: string): string {
  const additions = MEASURE_NAMES.map((name) => `${name} = ${name} + excluded.${name}`);
  return `INSERT INTO ${table} SELECT start, ${columns}, ${SUMS} FROM (${rows}) GROUP BY start, ${columns}
    ON CONFLICT DO UPDATE SET ${additions}`;
}
