import type { Progress } from '../../core/index.js';
import type { RouteActivity } from './activity.js';
import type { Waiting } from './shape.js';

const WAITING_FROM_MS = 10_000;

/** How long a caller has been sent nothing, if that is long enough to show. One that reads slowly is not waiting. */
export function waitOf({ call, serving }: Progress, now: number): number | undefined {
  if (serving?.wasHeldUp && serving.endedAt === undefined) return undefined;
  const waitedMs = now - (serving?.heardAt ?? call.startedAt);
  return waitedMs >= WAITING_FROM_MS ? waitedMs : undefined;
}

export const awaitedBy = ({ attempts }: Progress) =>
  attempts.find(({ endedAt }) => endedAt === undefined)?.target;

/** Groups one route's waiting requests by the target that they wait for, the longest wait first. */
export function waitingOf(running: readonly Progress[], route: RouteActivity, now: number): Waiting[] {
  const overdueMs = Math.max(WAITING_FROM_MS, 2 * route.slowestMs);
  const groups = new Map<string | null, Waiting>();
  for (const request of running) {
    const waitedMs = waitOf(request, now);
    if (waitedMs === undefined) continue;
    const target = awaitedBy(request)?.id ?? null;
    const group = groups.get(target) ?? {
      ...{ target, requests: 0, overdue: 0, longest_ms: 0, oldest: '' },
      others_are_served: now - route.servedAt < overdueMs,
    };
    groups.set(target, group);
    group.requests++;
    if (waitedMs >= overdueMs) group.overdue++;
    if (waitedMs > group.longest_ms) Object.assign(group, { longest_ms: waitedMs, oldest: request.call.id });
  }
  return [...groups.values()].sort((a, b) => b.longest_ms - a.longest_ms);
}
