// Problems that no failed attempt shows: callers who get no answer, and clients who are refused by their own
// limits.

import { waitInWords } from '../page/wording.js';
import type { Problem, RouteStatus } from '../shape.js';
import { counted, listed } from '../text.js';
import type { Count, View } from '../view.js';
import { problem, routesInWords } from './problem.js';

// A few slow answers, or a few impatient people, are no outage. A few callers are a problem only once one has waited
// for a long time.
const MANY_WAITING = 5;
const LONG_WAIT_MS = 60_000;
export const ABANDONED_FROM = 3;

const sumOf = (counts: readonly Count[]) => counts.reduce((sum, { count }) => sum + count, 0);
const namesOf = (counts: readonly Count[]) => counts.map(({ name }) => name);
const linesOf = (counts: readonly Count[], noun: string) =>
  counts.map(({ name, count }) => `${name}: ${counted(count, noun)}`);

/** Callers who have waited twice as long as any recent answer on their route took to begin. */
export function ofWaiting(routes: readonly RouteStatus[]): Problem[] {
  const groups = routes
    .flatMap(({ name, waiting }) => waiting.map((group) => ({ route: name, ...group })))
    .filter(({ overdue }) => overdue > 0)
    .sort((a, b) => b.longest_ms - a.longest_ms);
  const [longest] = groups;
  const count = groups.reduce((sum, { overdue }) => sum + overdue, 0);
  if (!longest || (count < MANY_WAITING && longest.longest_ms < LONG_WAIT_MS)) return [];
  // One request alone may simply be a hard one.
  const isStalled = count > 1 && !groups.some(({ others_are_served }) => others_are_served);
  const where = routesInWords(groups.map(({ route }) => route));
  const more = groups.slice(1).reduce((sum, { requests }) => sum + requests, 0);
  return [
    problem({
      id: isStalled ? 'stalled' : 'waiting',
      level: isStalled ? 'bad' : 'warn',
      title: isStalled
        ? `Nobody is being answered on ${where}`
        : `Callers are waiting unusually long on ${where}`,
      response: `${waitInWords(longest)}${more > 0 ? `, and ${more} more elsewhere` : ''}.`,
      details: groups.map((group) => `${group.route}: ${waitInWords(group)}`),
      next: 'Ends with an answer or a timeout',
    }),
  ];
}

export function ofAbandoned({ abandoned: routes }: View): Problem[] {
  if (sumOf(routes) < ABANDONED_FROM) return [];
  return [
    problem({
      id: 'abandoned',
      level: 'warn',
      title: `Callers are giving up on ${routesInWords(namesOf(routes))}`,
      response: `${sumOf(routes)} left unanswered in the last minute. If a target hangs, set timeouts.first_token below their own timeout.`,
      details: linesOf(routes, 'caller'),
      next: 'Ends a minute after the last',
    }),
  ];
}

export function ofBudgets({ budgets, overBudget: refused }: View): Problem[] {
  const refusalsOf = (name: string) => refused.find((each) => each.name === name)?.count ?? 0;
  // A budget of nothing shuts a client out on purpose, so it is news only when that client asks.
  const spent = budgets
    .filter(
      ({ client, spentUsd, limitUsd }) => spentUsd >= limitUsd && (limitUsd > 0 || refusalsOf(client) > 0),
    )
    .map(({ client }) => ({ name: client, count: refusalsOf(client) }));
  const reserved = refused.filter(({ name }) => !namesOf(spent).includes(name));
  return [
    ...ofClients(spent, ['is over its budget', 'are over their budgets'], {
      id: 'over budget',
      response: 'Further requests are refused.',
      next: 'Ends when the budget resets or is raised',
    }),
    ...ofClients(
      reserved,
      ['was refused before its budget ran out', 'were refused before their budgets ran out'],
      {
        id: 'budget reserved',
        response: 'The requests that were already running were expected to spend the rest.',
        next: 'Ends a minute after the last',
      },
    ),
  ];
}

export function ofRates({ overRate }: View): Problem[] {
  return ofClients(overRate, ['is over its rate limit', 'are over their rate limits'], {
    id: 'over rate limit',
    response: '',
    next: 'Ends a minute after the last',
  });
}

function ofClients(
  clients: readonly Count[],
  [ofOne, ofMany]: [string, string],
  { id, response, next }: Pick<Problem, 'id' | 'response' | 'next'>,
): Problem[] {
  if (clients.length === 0) return [];
  const names = listed(namesOf(clients));
  const refusals =
    sumOf(clients) > 0 ? `${counted(sumOf(clients), 'request')} got a 429 in the last minute.` : '';
  return [
    problem({
      id,
      level: 'warn',
      title: clients.length > 1 ? `Clients ${names} ${ofMany}` : `Client ${names} ${ofOne}`,
      response: `${refusals} ${response}`.trim(),
      details: linesOf(clients, 'request'),
      next,
    }),
  ];
}
