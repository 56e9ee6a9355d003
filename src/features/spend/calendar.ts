export const HOUR_MS = 3_600_000;
export const DAY_MS = 24 * HOUR_MS;

const WEEK_MS = 7 * DAY_MS;
const FIRST_MONDAY = 4 * DAY_MS;

/** The end of a period that has none: the last time that a `Date` can hold. */
export const FOR_EVER = 8.64e15;

export type Per = 'day' | 'week' | 'month';

export interface Period {
  readonly start: number;
  readonly end: number;
}

export const dayOf = (time: number): number => time - (time % DAY_MS);

/** The day, ISO week or month that holds `time`, in UTC. */
export function periodOf(per: Per, time: number): Period {
  if (per === 'day') return { start: dayOf(time), end: dayOf(time) + DAY_MS };
  if (per === 'week') {
    const monday = time - ((time - FIRST_MONDAY) % WEEK_MS);
    return { start: monday, end: monday + WEEK_MS };
  }
  const date = new Date(time);
  const monthStart = (ahead: number) => Date.UTC(date.getUTCFullYear(), date.getUTCMonth() + ahead);
  return { start: monthStart(0), end: monthStart(1) };
}

/** The first day that any budget counts at `time`. A week may have begun in the month before. */
export const firstBudgetDay = (time: number): number =>
  Math.min(periodOf('week', time).start, periodOf('month', time).start);

/** As `2026-01-31T23:59:59Z`. */
export const timestamp = (time: number): string => `${new Date(time).toISOString().slice(0, -5)}Z`;
