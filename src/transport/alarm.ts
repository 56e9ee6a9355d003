/**
 * One timer for a deadline that keeps moving. Moving it later costs nothing: the timer fires when it
 * first would have, asks again, and sets itself for the time that is left.
 */
export class Alarm {
  private timer: NodeJS.Timeout | undefined;
  private setFor = Number.POSITIVE_INFINITY;

  constructor(
    private readonly owner: { dueAt(): number; onDue(overdueMs: number): void },
    private readonly clock: () => number,
  ) {}

  /** Call when the deadline may have come closer. */
  update(now: number): void {
    const dueAt = this.owner.dueAt();
    if (dueAt >= this.setFor) return;
    clearTimeout(this.timer);
    this.setFor = dueAt;
    this.timer = setTimeout(Alarm.ring, Math.max(0, dueAt - now), this);
  }

  /** How long ago the timer should have fired. It is negative while that time is still to come. */
  overdueMs(now: number): number {
    return now - this.setFor;
  }

  clear(): void {
    clearTimeout(this.timer);
    this.timer = undefined;
    this.setFor = Number.NEGATIVE_INFINITY;
  }

  private static ring(alarm: Alarm): void {
    const now = alarm.clock();
    const overdueMs = alarm.overdueMs(now);
    alarm.setFor = Number.POSITIVE_INFINITY;
    if (now >= alarm.owner.dueAt()) alarm.owner.onDue(overdueMs);
    alarm.update(now);
  }
}
