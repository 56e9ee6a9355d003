import { wallTime } from '../../transport/clock.js';

export const iso = (time: number): string => new Date(wallTime(time)).toISOString();

/** A short copy. A mere slice would keep the whole of its source in memory. */
export function clipped(text: string, maxLength = 120): string {
  return Buffer.from(text.length > maxLength ? `${text.slice(0, maxLength - 1)}…` : text).toString();
}

export const counted = (count: number, noun: string): string =>
  `${count.toLocaleString('en')} ${noun}${count === 1 ? '' : 's'}`;
