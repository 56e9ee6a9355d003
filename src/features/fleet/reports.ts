import { type Entry, type Report, reportBody } from './format.js';
import type { Link, Part } from './membership.js';

const REFRESH_MS = 60_000;
const REPORT_LIFE_MS = 150_000;

/** This replica's side of a limit. */
export interface Reporter {
  hasNews(now: number): boolean;
  /** With times on Redis's clock. */
  report(now: number): Report;
  /** The last report is in Redis, and every report before it has been heard. */
  confirm(): void;
}

/** What the other replicas have reported about one limit. */
export class Others {
  private readonly reports = new Map<string, Report & { heardAt: number }>();
  private sum = { used: 0, claimed: 0, waitingSince: [] as number[] };
  private summedFor: unknown;
  private summedUntil = 0;

  constructor(private readonly link: Link) {}

  hear(replica: string, report: Report): void {
    this.reports.set(replica, { ...report, heardAt: this.link.clock() });
    this.summedFor = undefined;
  }

  /** Their sum, with times on our clock. It is added up again only when it may have changed. */
  at(now: number): Readonly<typeof this.sum> {
    const { peers, offset } = this.link;
    if (this.summedFor === peers && now < this.summedUntil) return this.sum;
    this.sum = { used: 0, claimed: 0, waitingSince: [] };
    this.summedFor = peers;
    this.summedUntil = Number.POSITIVE_INFINITY;
    for (const [replica, { spent = [], held = 0, claim = 0, waitingSince }] of this.reports) {
      for (const [until, amount] of spent) {
        if (until - offset <= now) continue;
        this.sum.used += amount;
        this.summedUntil = Math.min(this.summedUntil, until - offset);
      }
      if (!peers.has(replica)) continue;
      this.sum.used += held;
      this.sum.claimed += claim;
      if (waitingSince !== undefined) this.sum.waitingSince.push(waitingSince - offset);
    }
    return this.sum;
  }

  /** Returns how many reports are left. */
  forgetBefore(time: number): number {
    for (const [replica, { heardAt }] of this.reports) if (heardAt < time) this.reports.delete(replica);
    this.summedFor = undefined;
    return this.reports.size;
  }
}

/** Tells the fleet how much of each limit this replica uses, and hears how much the others do. */
export class Reports implements Part {
  readonly shelf = 'reports';
  private readonly reporters = new Map<string, Reporter>();
  private readonly others = new Map<string, Others>();
  private readonly due = new Set<string>();
  private refreshedAt: number;
  private serial = 0;

  constructor(private readonly link: Link) {
    this.refreshedAt = link.clock();
  }

  /** The reporter of this name, which `create` makes the first time. */
  reporter<T extends Reporter>(name: string, create: (others: Others) => T): T {
    if (!this.reporters.has(name)) this.reporters.set(name, create(this.othersOn(name)));
    return this.reporters.get(name) as T;
  }

  drop(name: string): void {
    this.reporters.delete(name);
  }

  *outgoing(): Iterable<Entry> {
    const { id: replica, offset, clock } = this.link;
    const now = clock();
    if (Math.abs(now - this.refreshedAt) >= REFRESH_MS) this.refresh(now);
    for (const [name, reporter] of this.reporters) if (reporter.hasNews(now)) this.due.add(name);
    for (const name of this.due) {
      this.due.delete(name);
      const report = this.reporters.get(name)?.report(now);
      if (!report) continue;
      const body = { name, replica, ...report };
      const endsAt = now + offset + REPORT_LIFE_MS;
      yield { field: `${replica} ${name}`, rank: [0, ++this.serial], endsAt, body };
    }
  }

  hear(body: unknown): void {
    const { name, replica, ...report } = reportBody.parse(body);
    if (replica !== this.link.id) this.othersOn(name).hear(replica, report);
  }

  confirm(): void {
    for (const reporter of this.reporters.values()) reporter.confirm();
  }

  repost(): void {
    for (const name of this.reporters.keys()) this.due.add(name);
  }

  private refresh(now: number): void {
    this.refreshedAt = now;
    this.repost();
    for (const [name, others] of this.others) {
      const left = others.forgetBefore(now - REPORT_LIFE_MS);
      if (left === 0 && !this.reporters.has(name)) this.others.delete(name);
    }
  }

  private othersOn(name: string): Others {
    if (!this.others.has(name)) this.others.set(name, new Others(this.link));
    return this.others.get(name) as Others;
  }
}
