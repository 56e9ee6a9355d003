// Problems that no verdict on a target shows: a route with nothing left to serve it, or requests that a target is
// closed to.

import { groupBy } from '../../../core/groups.js';
import { hasFault, isAble, isInMaintenance, modelsOn } from '../page/reading.js';
import type { Problem, RouteStatus } from '../shape.js';
import { counted, listed } from '../text.js';
import { action, distinct, problem, routesInWords } from './problem.js';

const eachModel = (routes: readonly RouteStatus[]) =>
  routes.flatMap((route) => modelsOn(route).map((target) => ({ route: route.name, target })));

/** Maintenance is no fault, but a route that it has emptied refuses every request. */
export function ofEmptiedRoutes(routes: readonly RouteStatus[]): Problem[] {
  const emptied = routes.filter((route) => modelsOn(route).every(isInMaintenance));
  if (emptied.length === 0) return [];
  const names = emptied.map(({ name }) => name);
  // A route that the config has switched off is as its operator means it to stay.
  const isMeant = emptied.every(({ targets }) => targets.every(({ state }) => state === 'disabled'));
  return [
    problem({
      id: 'emptied',
      level: isMeant && emptied.length < routes.length ? 'warn' : 'bad',
      title: `Every target of ${routesInWords(names)} is out for maintenance`,
      response: 'Requests there get a 503 at once.',
      details: names,
      next: 'Ends when one is resumed or enabled',
    }),
  ];
}

/** A verdict lapses when no request comes to test it, and that does not make the route any healthier. */
export function ofUnprovenRoutes(routes: readonly RouteStatus[]): Problem[] {
  const unproven = routes.filter((route) => {
    const models = modelsOn(route).filter((target) => !isInMaintenance(target));
    return models.length > 0 && !models.some((target) => isAble(target) || hasFault(target));
  });
  if (unproven.length === 0) return [];
  const names = unproven.map(({ name }) => name);
  return [
    problem({
      id: 'unproven',
      level: 'bad',
      title: `No target of ${routesInWords(names)} has answered since it failed`,
      cause: eachModel(unproven).find(({ target }) => target.cause)?.target.cause ?? null,
      response: 'No request has come since. The next one will try them.',
      details: names,
      next: 'Ends with an answer',
    }),
  ];
}

export function ofUnable(routes: readonly RouteStatus[]): Problem[] {
  const unable = eachModel(routes).flatMap(({ route, target: { id, cannot_take } }) =>
    cannot_take ? { route, id, ...cannot_take } : [],
  );
  return [...groupBy(unable, ({ id }) => id)].map(([id, group]) => {
    const requests = group.reduce((sum, each) => sum + each.requests, 0);
    return problem({
      id: `unable ${id}`,
      level: 'bad',
      title: `${id} cannot stand in on ${routesInWords(group.map(({ route }) => route))}`,
      response: `It cannot take ${group[0].what}, so ${counted(requests, 'request')} got an error in the last minute.`,
      details: group.map(({ route, what }) => `${route}: ${what}`),
      next: 'Ends when another target can serve them',
    });
  });
}

export function ofKeptAway(routes: readonly RouteStatus[]): Problem[] {
  const closed = eachModel(routes).filter(({ target }) => target.callers_kept_away > 0 && !hasFault(target));
  return [...groupBy(closed, ({ target }) => target.provider)].map(([provider, group]) => {
    const [{ route, target }] = group;
    const callers = Math.max(...group.map((each) => each.target.callers_kept_away));
    const names = listed(distinct(group.map((each) => each.target.id)));
    return problem({
      id: `kept away ${provider}`,
      level: 'warn',
      title: `${callers > 1 ? `${callers} callers are` : 'One caller is'} kept away from ${names}`,
      response:
        'Those requests kept failing there, so they go to another target first. Other callers are served as usual.',
      details: group.map((each) => `${each.route}: ${each.target.id}`),
      next: 'Ends when a trial succeeds',
      action: action('Reset', 'reset', group.length > 1 ? { provider } : { route, target: target.id }),
    });
  });
}
