import type { Problem } from '../shape.js';
import { counted } from '../text.js';

const MAX_DETAILS = 50;

type Essentials = Pick<Problem, 'id' | 'level' | 'title' | 'response' | 'next'>;

/**
 * Makes a problem, with defaults for its optional fields. A lone detail is left out, since it would only
 * repeat the title.
 */
export function problem({ details = [], ...rest }: Essentials & Partial<Problem>): Problem {
  const shown = details.length > 1 ? details.slice(0, MAX_DETAILS) : [];
  if (details.length > MAX_DETAILS) shown.push(`and ${details.length - MAX_DETAILS} more`);
  return { cause: null, next_at: null, action: null, ...rest, details: shown };
}

export const action = (label: string, path: string, query: Record<string, string>): Problem['action'] => ({
  label,
  path: `/status/${path}?${new URLSearchParams(query)}`,
});

export const distinct = <T>(items: Iterable<T>): T[] => [...new Set(items)];

/** "route chat", or "3 routes". */
export function routesInWords(names: readonly string[]): string {
  const { length } = distinct(names);
  return length > 1 ? counted(length, 'route') : `route ${names[0]}`;
}

export const earliest = (times: readonly (string | null)[]): string | null =>
  times.reduce((first, time) => (time !== null && (first === null || time < first) ? time : first), null);
