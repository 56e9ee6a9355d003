import { wallTime } from '../../transport/clock.js';

export const iso = (time: number): string => new Date(wallTime(time)).toISOString();

/** Shortens a text into a new string. A slice would keep the whole of its source in memory. */
export function clipped(text: string, maxLength = 120): string {
  return Buffer.from(text.length > maxLength ? `${text.slice(0, maxLength - 1)}…` : text).toString();
}

export const counted = (count: number, noun: string): string =>
  `${count.toLocaleString('en')} ${noun}${count === 1 ? '' : 's'}`;

/** `a`, `a and b`, or `a, b, c and 2 more`. */
export function listed(names: readonly string[], most = 3): string {
  const shown = names.length > most ? [...names.slice(0, most), `${names.length - most} more`] : names;
  return shown.length > 1 ? `${shown.slice(0, -1).join(', ')} and ${shown.at(-1)}` : (shown[0] ?? '');
}

export const isOrAre = ({ length }: readonly unknown[]): string => (length > 1 ? 'are' : 'is');
