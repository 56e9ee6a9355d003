import { isDeepStrictEqual } from 'node:util';
import { mergeBy, type Some, totalOf } from '../../core/groups.js';
import type { Panel } from '../feature.js';
import { mergeProviders, mergeRoutes } from '../health/merge.js';
import { sumCosts } from '../request-cost.js';
import type { ListedRequest } from './shape.js';
import { sumOfCounts } from './traffic.js';
import type { Count, View } from './view.js';

const MAX_LISTED_OF_AN_OUTCOME = 40;

/** Makes one view of several workers', as if one process had served all their requests. */
export function mergeViews(views: Some<View>): View {
  const [first] = views;
  return {
    worker: undefined,
    startedAt: Math.min(...views.map(({ startedAt }) => startedAt)),
    isConnected: first.isConnected && views.every(({ isConnected }) => isConnected),
    refusedReload: views.find(({ refusedReload }) => refusedReload)?.refusedReload,
    inFlight: totalOf(views, 'inFlight'),
    buffered: totalOf(views, 'buffered'),
    cost: sumCosts(views.flatMap(({ cost }) => cost ?? [])),
    named: mergeRoutes(views.flatMap(({ named }) => named)),
    direct: mergeRoutes(views.flatMap(({ direct }) => direct)),
    providers: mergeProviders(views.flatMap(({ providers }) => providers)),
    panels: panelsOf(views),
    // Budgets need Redis here, so every worker knows the same.
    budgets: first.budgets,
    requests: newestOf(views.flatMap(({ requests }) => requests)),
    history: first.history.map(({ at }, step) => ({
      at,
      ...sumOfCounts(views.flatMap(({ history }) => history[step] ?? [])),
    })),
    shedAt: Math.max(...views.map(({ shedAt }) => shedAt)),
    staleAnswers: totalOf(views, 'staleAnswers'),
    abandoned: addUp(views.flatMap(({ abandoned }) => abandoned)),
    overBudget: addUp(views.flatMap(({ overBudget }) => overBudget)),
    overRate: addUp(views.flatMap(({ overRate }) => overRate)),
  };
}

const nameOf = ({ name }: Count) => name;

const addUp = (counts: Count[]): Count[] =>
  mergeBy(counts, nameOf, (group) => ({ name: group[0].name, count: totalOf(group, 'count') }));

/** Each outcome has its own bound, so that a flood of one leaves the others. */
function newestOf(requests: ListedRequest[]): ListedRequest[] {
  const newestFirst = (a: ListedRequest, b: ListedRequest) => b.ended_at.localeCompare(a.ended_at);
  const outcomeOf = ({ outcome }: ListedRequest) => outcome;
  return mergeBy(requests, outcomeOf, (group) => group.sort(newestFirst).slice(0, MAX_LISTED_OF_AN_OUTCOME))
    .flat()
    .sort(newestFirst);
}

/** A panel's rows are text, which cannot be added up. So a panel says whose it is. */
function panelsOf(views: readonly View[]): Panel[] {
  const all = views.flatMap(({ worker, panels }) => panels.map((panel) => ({ ...panel, worker })));
  const titleOf = ({ title }: Panel) => title;
  return mergeBy(all, titleOf, (copies): Panel[] => {
    const [{ title, rows }] = copies;
    if (copies.every((copy) => isDeepStrictEqual(copy.rows, rows)))
      return [{ title: `${title}, as each worker sees it`, rows }];
    return copies.map(({ worker, rows }) => ({ title: `${title}, as worker ${worker} sees it`, rows }));
  }).flat();
}
