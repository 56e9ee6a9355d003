export const HOUR_MS = 3_600_000;
export const DAY_MS = 24 * HOUR_MS;

export interface Period {
  readonly start: number;
  readonly end: number;
}

export const dayOf = (time: number): number => time - (time % DAY_MS);

/** The UTC day or month that holds `time`. */
export function periodOf(per: 'day' | 'month', time: number): Period {
  if (per === 'day') return { start: dayOf(time), end: dayOf(time) + DAY_MS };
  const date = new Date(time);
  const monthStart = (ahead: number) => Date.UTC(date.getUTCFullYear(), date.getUTCMonth() + ahead);
  return { start: monthStart(0), end: monthStart(1) };
}

/** As `2026-01-31T23:59:59Z`. */
export const timestamp = (time: number): string => `${new Date(time).toISOString().slice(0, -5)}Z`;
