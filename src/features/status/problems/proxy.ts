// What is wrong with the proxy itself.
import type { Panel } from '../../feature.js';
import type { Problem } from '../shape.js';
import { clipped } from '../text.js';
import type { View } from '../view.js';
import { problem } from './problem.js';

const SHEDDING_SHOWN_MS = 60_000;
const MAX_CAUSE = 1000;

export function ofShedding({ shedAt }: View, now: number): Problem[] {
  if (now >= shedAt + SHEDDING_SHOWN_MS) return [];
  return [
    problem({
      id: 'shedding',
      level: 'bad',
      title: 'The proxy ran out of room in the last minute',
      response: 'Requests past limits.max_in_flight or limits.max_buffered get a 503 at once.',
      next: 'Ends as running requests finish',
    }),
  ];
}

export function ofReload({ refusedReload }: View): Problem[] {
  if (!refusedReload) return [];
  return [
    problem({
      id: 'reload',
      level: 'warn',
      title: 'The new config was refused',
      cause: { reason: 'reload_refused', message: clipped(refusedReload.cause, MAX_CAUSE), injected: false },
      response: 'The old config is still in force, so a key that the new one revokes still works.',
      next: 'Ends with the next good reload',
    }),
  ];
}

/**
 * The problems that features mark in their panels, such as a Redis that is down. A row with a full bar is
 * only a quota used up, and is not one.
 */
export function ofPanels(panels: readonly Panel[]): Problem[] {
  return panels.flatMap(({ title, rows }) =>
    rows
      .filter(({ level, share }) => level === 'bad' && share === undefined)
      .map(({ label, value }) =>
        problem({
          id: `panel ${title} ${label}`,
          level: 'warn',
          title: `${label} is failing`,
          response: `${value}. Requests are still served.`,
          next: 'Ends when it works again',
        }),
      ),
  );
}
