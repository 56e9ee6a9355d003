import type { Coordinator, Total } from '../../state/coordinator.js';
import { wallTime } from '../../transport/clock.js';
import { dayOf, type Per, type Period, periodOf } from './calendar.js';

/** What one run of a process has spent for one client in one day. */
export interface Spent {
  readonly day: number;
  readonly client: string;
  readonly run: string;
  readonly usd: number;
}

/** A day, week or month, with what the client spent in it across all runs and replicas. */
export interface Term extends Period {
  readonly total: Total;
  /** The part of the total that this run of the process spent. */
  own: number;
}

// The weight of the latest attempt in the moving average of costs.
const RECENCY = 0.2;

/** One client's spend. It is kept with or without a budget, since a reload may add one. */
export class Account {
  /** A moving average of its billed calls, in dollars. */
  usualCost = 0;
  sinceStart = 0;
  /** Dollars by day and by run. */
  private readonly days = new Map<number, Map<string, number>>();
  private readonly unsaved = new Set<number>();
  private readonly terms: Partial<Record<Per, Term>> = {};
  private callsInFlight = 0;
  private usdInFlight = 0;

  constructor(
    readonly client: string,
    private readonly run: string,
    private readonly coordinator: Coordinator,
  ) {}

  /** The period that holds `now`. A clock that steps back does not reopen an earlier one. */
  term(per: Per, now: number): Term {
    const known = this.terms[per];
    if (known && now < known.end) return known;
    known?.total.expect(0);
    const period = periodOf(per, now);
    const name = `budget:${this.client}:${per}:${new Date(period.start).toISOString().slice(0, 10)}`;
    const runs = this.byRun(period);
    // The coordinator's times are on the proxy's monotonic clock, and the period's are on the wall clock.
    const total = this.coordinator.total(name, period.end - wallTime(0));
    const term = { ...period, total, own: runs.get(this.run) ?? 0 };
    for (const [run, usd] of runs) term.total.raise(run, usd);
    term.total.expect(this.usdInFlight);
    this.terms[per] = term;
    return term;
  }

  charge(usd: number, at: number): void {
    this.usualCost += (usd - this.usualCost) * (this.usualCost === 0 ? 1 : RECENCY);
    // The month's term is always open, because every replica's status page shows it, budget or not.
    this.term('month', at);
    const day = dayOf(at);
    const runs = this.runsOn(day);
    runs.set(this.run, (runs.get(this.run) ?? 0) + usd);
    this.unsaved.add(day);
    this.raise(this.terms.day, usd, at);
    this.raise(this.terms.week, usd, at);
    this.raise(this.terms.month, usd, at);
  }

  /** Adds running requests and their expected cost. Negative numbers remove them when they end. */
  expect(calls: number, usd: number): void {
    this.callsInFlight += calls;
    this.usdInFlight = this.callsInFlight === 0 ? 0 : this.usdInFlight + usd;
    this.terms.day?.total.expect(this.usdInFlight);
    this.terms.week?.total.expect(this.usdInFlight);
    this.terms.month?.total.expect(this.usdInFlight);
  }

  /** Takes in another run's total, from the ledger. */
  learn({ day, run, usd }: Spent): void {
    const runs = this.runsOn(day);
    if (usd <= (runs.get(run) ?? 0)) return;
    runs.set(run, usd);
    for (const term of Object.values(this.terms)) term.total.raise(run, this.byRun(term).get(run) ?? 0);
  }

  /** This run's daily totals that have changed since the last time this was called. */
  takeUnsaved(): Spent[] {
    const { client, run } = this;
    const totals = [...this.unsaved].map((day) => ({
      day,
      client,
      run,
      usd: this.runsOn(day).get(run) ?? 0,
    }));
    this.unsaved.clear();
    return totals;
  }

  /** Every run's totals that are still remembered. */
  totals(): Spent[] {
    const { client } = this;
    return [...this.days].flatMap(([day, runs]) =>
      [...runs].map(([run, usd]) => ({ day, client, run, usd })),
    );
  }

  private raise(term: Term | undefined, usd: number, at: number): void {
    if (!term || at < term.start || at >= term.end) return;
    term.own += usd;
    term.total.raise(this.run, term.own);
  }

  private runsOn(day: number): Map<string, number> {
    let runs = this.days.get(day);
    if (runs) return runs;
    const lastMonth = periodOf('month', periodOf('month', day).start - 1);
    for (const old of this.days.keys()) if (old < lastMonth.start) this.days.delete(old);
    runs = new Map();
    this.days.set(day, runs);
    return runs;
  }

  private byRun({ start, end }: Period): Map<string, number> {
    const sums = new Map<string, number>();
    for (const [day, runs] of this.days) {
      if (day < start || day >= end) continue;
      for (const [run, usd] of runs) sums.set(run, (sums.get(run) ?? 0) + usd);
    }
    return sums;
  }
}
