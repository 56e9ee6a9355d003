import { z } from 'zod';
import type { Collection, Entry } from './format.js';
import type { Membership } from './membership.js';
import { SharedTotal } from './total.js';

// A replica whose clock is behind is still in the period that has ended for the others.
const KEPT_AFTER_MS = 3_600_000;
const ESTIMATE_REFRESH_MS = 60_000;
const ESTIMATE_LIFE_MS = 150_000;

const amount = z.number().nonnegative();
const totalBody = z.object({ name: z.string(), contributor: z.string(), amount, until: z.number() });
const estimateBody = z.object({ name: z.string(), replica: z.string(), held: amount });

/** Every running total that this replica has asked for or heard of. */
export class Totals implements Collection {
  readonly name = 'totals';
  readonly all = new Map<string, SharedTotal>();

  constructor(private readonly membership: Membership) {}

  get(name: string, until: number): SharedTotal {
    return this.keptUntil(name, until + KEPT_AFTER_MS);
  }

  keptUntil(name: string, until: number): SharedTotal {
    const total = this.all.get(name) ?? new SharedTotal(this.membership);
    total.until = Math.max(total.until, until);
    this.all.set(name, total);
    return total;
  }

  *outgoing(): Iterable<Entry> {
    const { clock, offset } = this.membership;
    for (const [name, total] of this.all) {
      if (total.until <= clock()) {
        this.all.delete(name);
        continue;
      }
      const until = total.until + offset;
      for (const [contributor, amount] of total.takeUnsent()) {
        const body = { name, contributor, amount, until };
        yield { field: JSON.stringify([name, contributor]), rank: [0, amount], endsAt: until, body };
      }
    }
  }

  receive(body: unknown): void {
    const { name, contributor, amount, until } = totalBody.parse(body);
    this.keptUntil(name, until - this.membership.offset).receive(contributor, amount);
  }

  resend(): void {
    for (const total of this.all.values()) total.resend();
  }
}

/** What each replica expects its calls in flight to add to each total. */
export class Estimates implements Collection {
  readonly name = 'reports';
  private due = new Set<string>();
  private refreshedAt = 0;
  private serial = 0;

  constructor(
    private readonly totals: Totals,
    private readonly membership: Membership,
  ) {}

  *outgoing(): Iterable<Entry> {
    const { id: replica, clock, offset } = this.membership;
    if (Math.abs(clock() - this.refreshedAt) >= ESTIMATE_REFRESH_MS) this.resend();
    const endsAt = clock() + offset + ESTIMATE_LIFE_MS;
    for (const [name, total] of this.totals.all) {
      const held = total.takeEstimate(this.due.delete(name));
      if (held === undefined) continue;
      yield { field: `${replica} ${name}`, rank: [0, ++this.serial], endsAt, body: { name, replica, held } };
    }
  }

  receive(body: unknown): void {
    const { name, replica, held } = estimateBody.parse(body);
    const until = this.membership.clock() + ESTIMATE_LIFE_MS;
    if (held > 0) this.totals.keptUntil(name, until).estimates.set(replica, { amount: held, until });
    else this.totals.all.get(name)?.estimates.delete(replica);
  }

  synced(): void {
    const now = this.membership.clock();
    for (const total of this.totals.all.values()) total.synced(now);
  }

  resend(): void {
    this.refreshedAt = this.membership.clock();
    this.due = new Set(this.totals.all.keys());
  }
}
