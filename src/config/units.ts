// Apart from the schema, so that the command line can read a duration without loading it.

export const DAY_MS = 86_400_000;
export const TIME_UNITS = new Map(Object.entries({ ms: 1, s: 1000, m: 60_000, h: 3_600_000, d: DAY_MS }));
/** Node fires at once any timer set for more than 2^31 ms. */
export const MAX_TIMER_MS = 24 * DAY_MS;

/** Reads "1.5s" or "512 kb" as a multiple of one of `units`. */
export function measure(written: string, units: ReadonlyMap<string, number>): number | undefined {
  const [, amount, unit = ''] = /^(\d+(?:\.\d+)?|\.\d+)\s*([a-z]*)$/i.exec(written) ?? [];
  const scale = units.get(unit.toLowerCase());
  return amount && scale ? Math.round(Number(amount) * scale) : undefined;
}
