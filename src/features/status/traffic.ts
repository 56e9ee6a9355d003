import type { Counts, Snapshot, Traffic } from './shape.js';
import { iso } from './text.js';

const STEP_MS = 10_000;
const STEPS = 90;
const COUNTED = ['success', 'saved', 'failed', 'client_error', 'cancelled', 'abandoned'] as const;

const noCounts = (): Counts => ({
  success: 0,
  saved: 0,
  failed: 0,
  client_error: 0,
  cancelled: 0,
  abandoned: 0,
});

/** How requests ended over the last 15 minutes, in constant memory. */
export class TrafficWindow {
  private readonly ring = Array.from({ length: STEPS }, () => ({ step: -1, counts: noCounts() }));

  countsAt(time: number): Counts {
    const step = Math.floor(time / STEP_MS);
    const slot = this.ring[step % STEPS] as { step: number; counts: Counts };
    if (slot.step !== step) Object.assign(slot, { step, counts: noCounts() });
    return slot.counts;
  }

  steps(now: number): Snapshot['history'] {
    const first = Math.floor(now / STEP_MS) - STEPS + 1;
    return Array.from({ length: STEPS }, (_, index) => {
      const slot = this.ring[(first + index) % STEPS];
      return {
        at: iso((first + index) * STEP_MS),
        ...(slot?.step === first + index ? slot.counts : noCounts()),
      };
    });
  }
}

/** The step under way is added to six whole ones, so that nothing leaves the last minute early. */
export const lastMinute = (steps: readonly Counts[]): Traffic => trafficOf(steps.slice(-7));

export function sumOfCounts(steps: readonly Counts[]): Counts {
  const sum = noCounts();
  for (const step of steps) for (const name of COUNTED) sum[name] += step[name];
  return sum;
}

export function trafficOf(steps: readonly Counts[]): Traffic {
  const sum = sumOfCounts(steps);
  const judged = sum.success + sum.failed + sum.abandoned;
  return { success_rate: judged > 0 ? sum.success / judged : null, ...sum };
}
