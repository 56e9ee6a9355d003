import type { DailySpend } from '../../../state/coordinator.js';
import type { Period } from '../calendar.js';

/** What this process knows of one end user's spend. It is only a copy, so it may be forgotten while it is idle. */
export class UserAccount {
  /** When the ledger last said what the user has spent. Until it has, nothing here can be relied on. */
  readAt: number | undefined;
  lastCost = 0;
  /** The requests that have this account in hand. */
  requests = 0;
  /** What its running requests are expected to cost, and the latest of their deadlines. */
  runningUsd = 0;
  runningUntil = 0;
  private readonly days: DailySpend = new Map();

  constructor(
    readonly client: string,
    readonly user: string,
  ) {}

  spentIn({ start, end }: Period): number {
    let sum = 0;
    for (const [day, usd] of this.days) if (day >= start && day < end) sum += usd;
    return sum;
  }

  charge(day: number, usd: number): void {
    this.days.set(day, (this.days.get(day) ?? 0) + usd);
    this.lastCost = usd;
  }

  /** Spend only grows, so of the figures that the ledger, Redis and this process have, the largest is the latest. */
  learn(spent: DailySpend, firstDay: number): void {
    for (const [day, usd] of spent) this.days.set(day, Math.max(usd, this.days.get(day) ?? 0));
    for (const day of this.days.keys()) if (day < firstDay) this.days.delete(day);
  }
}
