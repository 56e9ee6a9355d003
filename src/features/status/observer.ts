import { LRUCache } from 'lru-cache';
import { type Client, type EndedRequest, type ErrorResponse, wasSaved } from '../../core/index.js';
import type { Observer, Unrouted } from '../../engine/observer.js';
import { SlidingCount } from '../../state/sliding-count.js';
import { historyOf, historyOfTurnedAway, wasAbandoned } from '../request-history.js';
import { RecentRequests } from './recent-requests.js';
import { TrafficWindow } from './traffic.js';

const MAX_TALLIES = 1000;

/** How often something has happened to each route or client in the last minute. */
class Tally {
  private readonly counts = new LRUCache<string, SlidingCount>({ max: MAX_TALLIES });

  add(name: string, now: number): void {
    const count = this.counts.get(name) ?? new SlidingCount(60);
    this.counts.set(name, count);
    count.add(1, now);
  }

  /** By name. */
  read(now: number): { name: string; count: number }[] {
    const all = [...this.counts].map(([name, count]) => ({ name, count: count.total(now) }));
    return all.filter(({ count }) => count > 0).sort((a, b) => (a.name < b.name ? -1 : 1));
  }
}

/** Remembers how requests ended. A plain success is only counted. */
export class StatusObserver implements Observer {
  readonly startedAt: number;
  readonly traffic = new TrafficWindow();
  /** Expired answers that the cache gave because every target had failed. */
  readonly staleAnswers = new SlidingCount(60);
  readonly requests = new RecentRequests();
  /** By route. */
  readonly abandoned = new Tally();
  /** By client. */
  readonly overBudget = new Tally();
  readonly overRate = new Tally();
  /** When a request was last refused for want of room. */
  shedAt = Number.NEGATIVE_INFINITY;

  constructor(private readonly clock: () => number) {
    this.startedAt = clock();
  }

  requestEnded(report: EndedRequest): void {
    const { call, outcome, refusal, endedAt } = report;
    const counts = this.traffic.countsAt(endedAt);
    counts[outcome]++;
    if (report.cache === 'stale') this.staleAnswers.add(1, endedAt);
    if (wasSaved(report)) counts.saved++;
    else if (wasAbandoned(report)) {
      counts.abandoned++;
      this.abandoned.add(call.route.name, endedAt);
    } else if (!refusal) return;
    if (outcome === 'client_error' && refusal) this.refused(call.client, refusal, endedAt);
    this.requests.add(historyOf(report));
  }

  turnedAway(id: string, error: ErrorResponse, request?: Unrouted): void {
    const now = this.clock();
    const isOurFault = error.status >= 500;
    this.traffic.countsAt(now)[isOurFault ? 'failed' : 'client_error']++;
    if (error.code === 'proxy_overloaded') this.shedAt = now;
    if (request?.client) this.refused(request.client, error, now);
    this.requests.add(historyOfTurnedAway(id, error, now, request));
  }

  /** A 429 that is the caller's own doing comes from a limit that the config sets on its client. */
  private refused({ name }: Client, { status, code, param }: ErrorResponse, now: number): void {
    // One end user at a limit is routine, and no trouble of the client's.
    if (status === 429 && param !== 'user')
      (code === 'budget_exceeded' ? this.overBudget : this.overRate).add(name, now);
  }
}
