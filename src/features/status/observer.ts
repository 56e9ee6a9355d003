import { type Attempt, type Call, type ErrorResponse, type Report, wasSaved } from '../../core/index.js';
import type { Observer } from '../../engine/observer.js';
import { historyOf, historyOfTurnedAway } from '../request-history.js';
import { LastErrors } from './last-errors.js';
import type { RequestHistory } from './shape.js';
import { TrafficWindow } from './traffic.js';

const MAX_OF_A_KIND = 20;

/** Remembers what the page needs and the state does not hold. A plain success is only counted. */
export class StatusObserver implements Observer {
  readonly startedAt: number;
  readonly traffic = new TrafficWindow();
  readonly lastErrors = new LastErrors();
  /** When a request was last refused for want of room. */
  shedAt = Number.NEGATIVE_INFINITY;
  /** Oldest first, and bounded by outcome, so that a flood of saved requests leaves the failed ones in sight. */
  private readonly latest: RequestHistory[] = [];
  private readonly kept = { success: 0, cancelled: 0, saved: 0, failed: 0, client_error: 0 };

  constructor(private readonly clock: () => number) {
    this.startedAt = clock();
  }

  get requests(): RequestHistory[] {
    return this.latest.toReversed();
  }

  attemptEnded(_call: Call, attempt: Attempt): void {
    const { result, failure } = attempt;
    if (result === 'ok') this.lastErrors.succeeded(attempt);
    if (failure) this.lastErrors.failed(attempt, failure, this.clock());
  }

  requestEnded(report: Report): void {
    const { outcome } = report;
    const counts = this.traffic.countsAt(report.endedAt);
    counts[outcome]++;
    if (outcome === 'failed' || outcome === 'client_error') {
      this.keep(historyOf(report));
    } else if (wasSaved(report)) {
      counts.saved++;
      this.keep(historyOf(report));
    }
  }

  turnedAway(id: string, error: ErrorResponse): void {
    const now = this.clock();
    const isOurFault = error.status >= 500;
    this.traffic.countsAt(now)[isOurFault ? 'failed' : 'client_error']++;
    if (!isOurFault) return;
    this.shedAt = now;
    this.keep(historyOfTurnedAway(id, error, now));
  }

  private keep(summary: RequestHistory): void {
    const { latest, kept } = this;
    latest.push(summary);
    if (kept[summary.outcome] < MAX_OF_A_KIND) return void kept[summary.outcome]++;
    const oldest = latest.findIndex(({ outcome }) => outcome === summary.outcome);
    latest.splice(oldest, 1);
  }
}
