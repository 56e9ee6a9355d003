import { setImmediate as nextTurn } from 'node:timers/promises';
import type { Steps } from '../core/index.js';

/** Ordinary work is over well within this, and so never waits. */
const SLICE_MS = 8;

/**
 * Takes the steps, and lets others be served between slices. Gives undefined if the result is no longer wanted.
 * Work of one slice gives no promise: what it made can then be collected before the next request's is.
 */
export function inSlices<Result>(
  steps: Steps<Result>,
  clock: () => number,
  isWanted: () => boolean,
): Result | Promise<Result | undefined> {
  const pauseAt = clock() + SLICE_MS;
  do {
    const step = steps.next();
    if (step.done) return step.value;
  } while (clock() < pauseAt);
  // Work that began in an I/O callback would go on after one turn with no socket read.
  return nextTurn()
    .then(() => nextTurn())
    .then(() => (isWanted() ? inSlices(steps, clock, isWanted) : undefined));
}
