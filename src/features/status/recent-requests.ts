import { MAX_ID_LENGTH, type RequestHistory } from '../request-history.js';
import { clipped } from './text.js';

const MAX_KEPT = 1000;
const MAX_LISTED = 20;

interface Entry {
  readonly serial: number;
  readonly history: RequestHistory;
}

const newestFirst = (entries: Entry[]) =>
  entries.sort((a, b) => b.serial - a.serial).map(({ history }) => history);

/** The latest requests that did not simply succeed. Each outcome has its own bound, so a flood of one leaves the others. */
export class RecentRequests {
  private readonly byOutcome = new Map<RequestHistory['outcome'], Entry[]>();
  private serial = 0;

  add(history: RequestHistory): void {
    const entries = this.byOutcome.get(history.outcome) ?? [];
    this.byOutcome.set(history.outcome, entries);
    if (entries.push({ serial: this.serial++, history }) > MAX_KEPT) entries.shift();
  }

  latest(): RequestHistory[] {
    return newestFirst([...this.byOutcome.values()].flatMap((entries) => entries.slice(-MAX_LISTED)));
  }

  /** Finds a request by the id that we gave it, or else the newest whose caller sent that id. */
  find(id: string): RequestHistory | undefined {
    const all = [...this.byOutcome.values()].flat();
    const asKept = clipped(id, MAX_ID_LENGTH);
    return (
      all.find(({ history }) => history.id === id)?.history ??
      newestFirst(all.filter(({ history }) => history.caller_request_id === asKept))[0]
    );
  }
}
