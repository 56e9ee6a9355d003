import type { HeaderMap, Reason } from '../../src/core/index.js';
import { asWait, durationMs, exhausted, resetMs, retryAfterMs } from '../../src/core/waits.js';
import type { Evidence } from './evidence.js';

const WAIT_FIELDS = [
  ...['retrydelay', 'retry_after', 'retryafter', 'retry-after', 'retry_after_seconds'],
  ...['resets_in_seconds', 'reset_seconds', 'resets_at', 'estimated_time'],
];
/**
 * The match ends at the duration's first digit, and a lookahead captures the rest. The echo guard searches
 * the request for the whole match, and would miss an echo if the match ran on into the provider's own words.
 */
const BEFORE_DURATION =
  /(?:\b(?:again|retry|retrying|resets?|available|back|refresh(?:es)?) (?:in|after)|retry[-_ ]?(?:after|delay)|\bwait(?: for)?|请在?|等待)["':= ]{0,4}(?:about |approximately |at least |~)?(?=(?<rest>[\w. 毫秒分钟小时天]{2,40}))\d/i;
const BEFORE_TIME =
  /\b(?:resets?|again|retry|until)(?: at| on| after)? (?<time>\d{4}-\d\d-\d\d[T ]\d\d:\d\d(?::\d\d(?:\.\d{1,9})?)? ?(?:Z|UTC|[+-]\d\d:?\d\d))/i;
const DAY_MS = 86_400_000;

/** The wait that an error names, from its most exact source. */
export function namedWait(
  evidence: Evidence,
  reason: Reason,
  headers: HeaderMap,
  now: number,
): number | undefined {
  // Google sends a delay of seconds even when it is the day's quota that is spent.
  if ([...evidence.codes].some((code) => code.includes('perday'))) return untilPacificMidnight(now);
  return (
    retryAfterMs(headers, now) ??
    inFields(evidence, now) ??
    durationMs(evidence.find(BEFORE_DURATION)?.groups?.rest ?? '') ??
    resetMs(evidence.find(BEFORE_TIME)?.groups?.time, now) ??
    // A reset is often the time to a full bucket, so it comes last. OpenRouter has its headers in the body.
    (reason === 'rate_limit'
      ? untilReset({ ...Object.fromEntries(evidence.fields), ...headers }, now)
      : undefined)
  );
}

function inFields({ fields }: Evidence, now: number): number | undefined {
  const waits = WAIT_FIELDS.map((name) => resetMs(fields.get(name), now));
  return asWait(Number(fields.get('retry_after_ms'))) ?? waits.find(Boolean);
}

function untilReset(headers: HeaderMap, now: number): number | undefined {
  const longest = asWait(Math.max(...exhausted(headers, now).map((meter) => meter.resetMs ?? 0)));
  // A lone reset, with no count beside it, can only be that of the limit that was hit.
  const lone = headers['x-ratelimit-remaining'] === undefined && headers['x-ratelimit-reset'];
  return longest ?? (lone ? resetMs(String(lone), now) : undefined);
}

let pacificClock: Intl.DateTimeFormat | undefined;

function untilPacificMidnight(now: number): number {
  pacificClock ??= new Intl.DateTimeFormat('en-GB', { timeZone: 'America/Los_Angeles', timeStyle: 'medium' });
  const [hours = 0, minutes = 0, seconds = 0] = pacificClock.format(now).split(':').map(Number);
  return DAY_MS - ((hours * 60 + minutes) * 60 + seconds) * 1000;
}
