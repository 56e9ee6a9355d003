import { setImmediate as nextTurn } from 'node:timers/promises';
import type { Steps } from '../core/index.js';

/** Ordinary work is over well within this time, and so never waits. */
const SLICE_MS = 8;

/** Takes steps until they are done, or until it is time to let other requests be served. */
export function takeSlice<Result>(
  steps: Steps<Result>,
  clock: () => number,
): IteratorResult<undefined, Result> {
  const pauseAt = clock() + SLICE_MS;
  let step = steps.next();
  while (!step.done && clock() < pauseAt) step = steps.next();
  return step;
}

/** Takes all the steps, and serves other requests between slices. Gives undefined if the result is no longer wanted. */
export async function inSlices<Result>(
  steps: Steps<Result>,
  clock: () => number,
  isWanted: () => boolean,
): Promise<Result | undefined> {
  while (isWanted()) {
    const step = takeSlice(steps, clock);
    if (step.done) return step.value;
    // Work that began in an I/O callback needs two turns of the event loop before any socket has been read.
    await nextTurn();
    await nextTurn();
  }
  return undefined;
}
