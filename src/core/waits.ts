import { type HeaderMap, headerOf } from './failure.js';

const NUMBER = /^\d{1,16}(?:\.\d{1,12})?$/;
const DURATION_PART =
  / ?(?:and |, ?)?(\d{1,12}(?:\.\d{1,12})?) ?(ms|msecs?|milliseconds?|毫秒|s|secs?|seconds?|秒|m|mins?|minutes?|分钟?|h|hrs?|hours?|小时|d|days?|天)(?![a-z])/giy;
const UNITS: readonly [RegExp, number][] = [
  [/^(ms|mil|毫)/i, 1],
  [/^[s秒]/i, 1000],
  [/^[m分]/i, 60_000],
  [/^[h小]/i, 3_600_000],
  [/^[d天]/i, 86_400_000],
];

/** Whole milliseconds. Zero and less are junk, or a time that has passed. */
export const asWait = (ms: number): number | undefined =>
  ms > 0 && Number.isFinite(ms) ? Math.ceil(Number(ms.toFixed(3))) : undefined;

/** The duration that `text` starts with, such as `174ms`, `2m59.56s` or `1 minute 30 seconds`. */
export function durationMs(text: string): number | undefined {
  let total = 0;
  for (const [, amount, unit = ''] of text.matchAll(DURATION_PART)) {
    total += Number(amount) * (UNITS.find(([name]) => name.test(unit))?.[1] ?? 0);
  }
  return asWait(total);
}

/** The wait until a reset given as a duration, bare seconds, epoch seconds or milliseconds, or a date. */
export function resetMs(value: string | undefined, now: number): number | undefined {
  const text = value?.trim();
  if (!text || text.length > 64) return undefined;
  if (NUMBER.test(text)) {
    const number = Number(text);
    return asWait(number > 1e12 ? number - now : number > 1e9 ? number * 1000 - now : number * 1000);
  }
  // `Date.parse` would make a date of junk such as `-1`.
  return /\d\d:\d\d/.test(text) ? asWait(Date.parse(text) - now) : durationMs(text);
}

/** The wait that a reply's headers ask for outright. */
export function retryAfterMs(headers: HeaderMap, now: number): number | undefined {
  return (
    asWait(Number(headerOf(headers, 'retry-after-ms') ?? headerOf(headers, 'x-ms-retry-after-ms'))) ??
    resetMs(headerOf(headers, 'retry-after'), now)
  );
}

/** The headers of one thing that a provider counts. */
interface Meter {
  readonly remaining: string;
  readonly limit: string;
  readonly reset: string;
}

const meters = (pattern: string, ...units: string[]): Meter[] =>
  units.map((unit) => {
    const name = (part: string) => pattern.replace('UNIT', unit).replace('PART', part);
    return { remaining: name('remaining'), limit: name('limit'), reset: name('reset') };
  });

const METERS: readonly Meter[] = [
  ...meters('x-ratelimit-PART-UNIT', 'requests', 'tokens', 'project-tokens'),
  ...meters('x-ratelimit-PART-UNIT', 'req-minute', 'tokens-minute', 'requests-day'),
  ...meters('anthropic-ratelimit-UNIT-PART', 'requests', 'tokens', 'input-tokens', 'output-tokens'),
  ...meters('x-ratelimit-PART', ''),
];

export interface Exhausted {
  /** The name of the header that reports nothing left. */
  readonly header: string;
  readonly limit: number | undefined;
  readonly resetMs: number | undefined;
}

const NONE: readonly Exhausted[] = [];

/** What a reply's headers report as used up. With room left it only reads properties. */
export function exhausted(headers: HeaderMap, now: number): readonly Exhausted[] {
  let found = NONE;
  for (const meter of METERS) {
    if (headers[meter.remaining] !== '0') continue;
    const stated = headerOf(headers, meter.limit);
    const limit = stated === undefined ? undefined : Number.parseFloat(stated);
    // A limit of 0 or -1 means that nothing is counted.
    if (limit !== undefined && !(limit > 0)) continue;
    found = [
      ...found,
      { header: meter.remaining, limit, resetMs: resetMs(headerOf(headers, meter.reset), now) },
    ];
  }
  return found;
}
