import { type Entry, totalBody } from './format.js';
import type { Link, Part } from './membership.js';
import type { Reports } from './reports.js';
import { SharedTotal } from './total.js';

// A replica whose clock is behind is still in the period that has ended for the others.
const KEPT_AFTER_MS = 3_600_000;

/** Every running total that this replica has asked for or heard of. */
export class Totals implements Part {
  readonly shelf = 'totals';
  private readonly totals = new Map<string, SharedTotal>();

  constructor(
    private readonly link: Link,
    private readonly reports: Reports,
  ) {}

  get(name: string, until: number): SharedTotal {
    return this.keptUntil(name, until + KEPT_AFTER_MS);
  }

  *outgoing(): Iterable<Entry> {
    const now = this.link.clock();
    for (const [name, total] of this.totals) {
      if (total.until > now) yield* total.outgoing();
      else {
        this.totals.delete(name);
        this.reports.drop(name);
      }
    }
  }

  hear(body: unknown): void {
    const { name, contributor, amount, until } = totalBody.parse(body);
    this.keptUntil(name, until - this.link.offset).hear(contributor, amount);
  }

  repost(): void {
    for (const total of this.totals.values()) total.repost();
  }

  private keptUntil(name: string, until: number): SharedTotal {
    const total = this.reports.reporter(name, (others) => new SharedTotal(name, others, this.link));
    total.until = Math.max(total.until, until);
    this.totals.set(name, total);
    return total;
  }
}
