import { performance } from 'node:perf_hooks';

/** A smaller difference between the two clocks is only drift, and does not mean that the system's clock was set. */
const MIN_STEP_MS = 1000;

const { timeOrigin } = performance;

/** Milliseconds that look like the time of day but never step, so deadlines and rates survive a change of the clock. */
export const monotonicNow = (): number => Math.floor(timeOrigin + performance.now());

/** The time of day at a reading of `monotonicNow`, for whatever is shown, stored or compared with a date. */
export function wallTime(time: number): number {
  const step = Date.now() - monotonicNow();
  return Math.abs(step) < MIN_STEP_MS ? time : time + step;
}
