// Problems that no failed attempt shows: callers who get no answer, and clients who are refused by their own
// limits.
import type { Progress } from '../../../core/index.js';
import type { Moment } from '../observer.js';
import type { Problem } from '../shape.js';
import { counted, isOrAre, listed } from '../text.js';
import { groupBy, problem } from './problem.js';

// A few slow answers, or a few impatient people, are no outage.
const STALLED_FROM = 5;
export const ABANDONED_FROM = 3;
const MIN_OVERDUE_MS = 10_000;

interface Count {
  readonly name: string;
  readonly count: number;
}

const sumOf = (counts: readonly Count[]) => counts.reduce((sum, { count }) => sum + count, 0);
const linesOf = (counts: readonly Count[], noun: string) =>
  counts.map(({ name, count }) => `${name}: ${counted(count, noun)}`);
const routesOf = (counts: readonly Count[]) =>
  counts.length > 1 ? counted(counts.length, 'route') : `route ${counts[0]?.name}`;

/** Routes on which callers have waited twice as long as any recent answer took, while nobody was answered. */
export function ofStalls(running: readonly Progress[], { observer, now }: Moment): Problem[] {
  const stalled = [...groupBy(running, ({ call }) => call.route.name)].flatMap(([name, calls]) => {
    const { answeredAt, slowestMs } = observer.activity.ofRoute({ name });
    const since = now - Math.max(MIN_OVERDUE_MS, 2 * slowestMs);
    if (answeredAt > since || calls.some(({ serving }) => serving && serving.heardAt > since)) return [];
    const overdue = calls.filter(({ call }) => call.startedAt <= since);
    return overdue.length > 0 ? { name, count: calls.length, overdue } : [];
  });
  const overdue = stalled.flatMap((route) => route.overdue);
  if (overdue.length < STALLED_FROM) return [];
  const longestMs = overdue.reduce((longest, { call }) => Math.max(longest, now - call.startedAt), 0);
  const awaited = new Set(
    overdue.flatMap(({ attempts }) =>
      attempts.filter(({ endedAt }) => endedAt === undefined).map(({ target }) => target.id),
    ),
  );
  const on = awaited.size > 0 ? ` for ${listed([...awaited])}` : '';
  return [
    problem({
      id: 'stalled',
      level: 'bad',
      title: `Nobody is being answered on ${routesOf(stalled)}`,
      response: `${counted(sumOf(stalled), 'request')} are waiting${on}, the oldest since ${Math.floor(longestMs / 1000)} s ago.`,
      details: linesOf(stalled, 'request'),
      next: 'Ends with an answer or a timeout',
    }),
  ];
}

export function ofAbandoned({ observer, now }: Moment): Problem[] {
  const routes = observer.abandoned.read(now);
  if (sumOf(routes) < ABANDONED_FROM) return [];
  return [
    problem({
      id: 'abandoned',
      level: 'warn',
      title: `Callers are giving up on ${routesOf(routes)}`,
      response: `${sumOf(routes)} left unanswered in the last minute. If a target hangs, set timeouts.first_token below their own timeout.`,
      details: linesOf(routes, 'caller'),
      next: 'Ends a minute after the last',
    }),
  ];
}

export function ofClients({ observer, now }: Moment): Problem[] {
  const limits = [
    {
      limit: 'budget',
      clients: observer.overBudget.read(now),
      next: 'Ends when the budget resets or is raised',
    },
    { limit: 'rate limit', clients: observer.overRate.read(now), next: 'Ends a minute after the last' },
  ];
  return limits
    .filter(({ clients }) => clients.length > 0)
    .map(({ limit, clients, next }) => {
      const [noun, their] = clients.length > 1 ? ['Clients', 'their'] : ['Client', 'its'];
      return problem({
        id: `over ${limit}`,
        level: 'warn',
        title: `${noun} ${listed(clients.map(({ name }) => name))} ${isOrAre(clients)} over ${their} ${limit}`,
        response: `${counted(sumOf(clients), 'request')} got a 429 in the last minute.`,
        details: linesOf(clients, 'request'),
        next,
      });
    });
}
