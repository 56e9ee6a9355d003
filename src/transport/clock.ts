import { performance } from 'node:perf_hooks';

/** A smaller difference between the two clocks is only drift, and does not mean that the system's clock was set. */
const MIN_STEP_MS = 1000;

let { timeOrigin } = performance;

/** Milliseconds that look like the time of day but never step, so deadlines and rates survive a change of the clock. */
export const monotonicNow = (): number => Math.floor(timeOrigin + performance.now());

/** The time of day at a reading of `monotonicNow`, for whatever is shown, stored or compared with a date. */
export function wallTime(time: number): number {
  const step = Date.now() - monotonicNow();
  return Math.abs(step) < MIN_STEP_MS ? time : time + step;
}

/** How long the machine's own monotonic clock, which all its processes share, had run when this process began. */
const machineTimeAtStart = () => Number(process.hrtime.bigint()) / 1e6 - performance.now();

/** Another process on this machine that is given this value reads the same `monotonicNow`. */
export const clockOrigin = (): number => timeOrigin - machineTimeAtStart();

export function setClockOrigin(origin: number): void {
  timeOrigin = origin + machineTimeAtStart();
}
