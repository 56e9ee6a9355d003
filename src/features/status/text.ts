import { type Attempt, isMisfit, isMistake } from '../../core/index.js';
import { REDACTED } from '../../engine/redact.js';

const MAX_MESSAGE = 240;

export const iso = (time: number): string => new Date(time).toISOString();

/** A short copy. A mere slice would keep the whole of its source in memory. */
export function clipped(text: string, maxLength = 120): string {
  return Buffer.from(text.length > maxLength ? `${text.slice(0, maxLength - 1)}…` : text).toString();
}

/** What an operator may read of an attempt's failure. Null where it may give away the request. */
export function shownMessage({ failure }: Attempt): string | null {
  if (!failure) return null;
  const { reason, status, message, quotesRequest } = failure;
  const isOurOwn = status === undefined;
  if (isMistake(reason) || isMisfit(reason) || !(isOurOwn || quotesRequest === false)) return null;
  // Whole keys are gone already, but a provider may show one's ends, as in `sk-ab***yz`.
  return clipped(message, MAX_MESSAGE).replace(/\S+/g, (word) => (word.includes('***') ? REDACTED : word));
}

export const counted = (count: number, noun: string): string =>
  `${count.toLocaleString('en')} ${noun}${count === 1 ? '' : 's'}`;
