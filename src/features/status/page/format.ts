export const number = (count: number): string => count.toLocaleString('en');

/** Rounded down, so that one failure never reads as 100%. */
export const percent = (share: number | null): string =>
  share === null ? '–' : `${Math.floor(share * 1000 + 1e-9) / 10}%`;

export function span(ms: number): string {
  const seconds = Math.max(0, Math.round(ms / 1000));
  const minutes = Math.floor(seconds / 60);
  const hours = Math.floor(minutes / 60);
  if (minutes === 0) return `${seconds} s`;
  if (hours === 0) return minutes < 10 ? `${minutes} min ${seconds % 60} s` : `${minutes} min`;
  return hours < 48 ? `${hours} h ${minutes % 60} min` : `${Math.floor(hours / 24)} days`;
}

export function duration(ms: number): string {
  if (ms < 1000) return `${Math.round(ms)} ms`;
  return ms < 60_000 ? `${(ms / 1000).toFixed(1)} s` : span(ms);
}

export const timeOfDay = (time: string): string => new Date(time).toLocaleTimeString('en-GB');

/** `rate_limit` as `rate limit`. */
export const words = (name: string): string => name.replaceAll('_', ' ');

export const counted = (count: number, noun: string): string =>
  `${number(count)} ${noun}${count === 1 ? '' : 's'}`;

/** With the date, unless it is today's. */
export function moment(time: string, now: number): string {
  const day = (at: string | number) => new Date(at).toLocaleDateString('en-GB', { dateStyle: 'medium' });
  return day(time) === day(now) ? timeOfDay(time) : `${day(time)}, ${timeOfDay(time)}`;
}
