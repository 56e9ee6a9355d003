import { MAX_ID_LENGTH, type RequestHistory } from '../request-history.js';
import type { ListedRequest } from './shape.js';
import { clipped } from './text.js';

const MAX_KEPT = 1000;
const MAX_LISTED = 20;

interface Entry {
  readonly serial: number;
  readonly history: RequestHistory;
  /** The same for requests that only skipped the same targets on their way to the same answer. */
  readonly path: string | undefined;
}

const newestFirst = (a: Entry, b: Entry) => b.serial - a.serial;

function pathOf({
  outcome,
  route,
  skipped,
  attempts,
  rescues,
  served_by,
}: RequestHistory): string | undefined {
  const onlySkipped =
    outcome === 'saved' && rescues.length === 0 && attempts.every(({ result }) => result === 'ok');
  return onlySkipped ? JSON.stringify([route, skipped, served_by]) : undefined;
}

/** The latest requests that did not simply succeed. Each outcome has its own bound, so a flood of one leaves the others. */
export class RecentRequests {
  /** Requests that only skipped a target are kept apart, since an outage makes one of every request. */
  private readonly lists = new Map<RequestHistory['outcome'] | 'skipped', Entry[]>();
  private serial = 0;

  add(history: RequestHistory): void {
    const path = pathOf(history);
    const kind = path ? 'skipped' : history.outcome;
    const entries = this.lists.get(kind) ?? [];
    this.lists.set(kind, entries);
    if (entries.push({ serial: this.serial++, history, path }) > MAX_KEPT) entries.shift();
  }

  /** Of the requests that took one path, only the newest is listed, with a count of the rest. */
  latest(): ListedRequest[] {
    const rows = [...this.lists.values()].flatMap((entries) => {
      const byPath = new Map<string | number, Entry & { alike: number }>();
      for (const entry of entries.toReversed()) {
        const newer = byPath.get(entry.path ?? entry.serial);
        if (newer) newer.alike++;
        else if (byPath.size < MAX_LISTED) byPath.set(entry.path ?? entry.serial, { ...entry, alike: 0 });
      }
      return [...byPath.values()];
    });
    return rows.sort(newestFirst).map(({ history, alike }) => ({ ...history, alike }));
  }

  /** Finds a request by the id that we gave it, or else the newest whose caller sent that id. */
  find(id: string): RequestHistory | undefined {
    const all = [...this.lists.values()].flat();
    const asKept = clipped(id, MAX_ID_LENGTH);
    return (
      all.find(({ history }) => history.id === id) ??
      all.filter(({ history }) => history.caller_request_id === asKept).sort(newestFirst)[0]
    )?.history;
  }
}
