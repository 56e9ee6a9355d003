import { targetOf } from '../../config/target.js';
import { isDegraded, type Route, type Target } from '../../core/index.js';
import type { Moment } from './observer.js';
import type { RouteStatus, TargetState, TargetStatus } from './shape.js';
import { EVIDENCE_LASTS_MS, isInMaintenance, isSound, statusOf } from './targets.js';

const MAX_PASSED_THROUGH = 10;
/** The states in which a target may be answering, the most hopeful first. */
const ABLE: readonly TargetState[] = ['ready', 'untested', 'degraded'];

/**
 * The status of each route and its targets. Requests for `provider/model` appear, as the route `direct`,
 * only while their target is unhealthy.
 */
export function chainsOf(moment: Moment): RouteStatus[] {
  const { config, observer, now } = moment;
  const suspects = suspectsOf(moment);
  const passedThrough = (route: Route) =>
    namedByCallers(route, suspects)
      .map((target) => statusOf(target, 0, moment))
      .filter((target) => !isSound(target))
      .slice(0, MAX_PASSED_THROUGH);

  const chains = [...config.routes.values()].map((route): RouteStatus => {
    const activity = observer.activity.ofRoute(route);
    const seen = route.targets.map((target) => activity.peek(target));
    const targets = route.targets.map((target, at) =>
      statusOf(target, seen[at]?.answers.total(now) ?? 0, moment),
    );
    const chosen = targets.filter((_, at) => seen[at] && now < seen[at].chosenAt + EVIDENCE_LASTS_MS);
    const serving = servingOf(targets, chosen).map(({ id }) => id);
    return { name: route.name, serving, targets, passed_through: passedThrough(route) };
  });
  const direct = [...config.directRoutes.values()].flatMap(passedThrough);
  if (direct.length > 0) chains.push({ name: 'direct', serving: [], targets: [], passed_through: direct });
  return chains;
}

function servingOf(targets: TargetStatus[], chosen: TargetStatus[]): TargetStatus[] {
  const able = targets.filter(({ state }) => ABLE.includes(state));
  const firstPlace = targets.find((target) => !isInMaintenance(target))?.place;
  // Once the primary is back, a fallback no longer counts as serving for the answers that it gave in the
  // primary's absence.
  const hasPrimary = able.some(({ place, state }) => place === firstPlace && state === 'ready');
  const answering = able.filter((target) =>
    hasPrimary && target.place !== firstPlace ? chosen.includes(target) : target.answers > 0,
  );
  if (answering.length > 0) return answering;
  const best = ABLE.find((state) => able.some((target) => target.state === state));
  const inLine = able.filter(({ state }) => state === best);
  return inLine.filter(({ place }) => place === inLine[0]?.place);
}

/** The breaker keys of all the targets that may be unhealthy. */
function suspectsOf({ state, observer, now }: Moment): string[] {
  const open = state.facts.all('breaker').filter(({ open }) => open);
  const degraded = state.facts.all('degradation').filter((fact) => isDegraded(fact, now));
  const failing = [...observer.lastErrors.ofTargets].filter(([, { at }]) => now < at + EVIDENCE_LASTS_MS);
  return [...new Set([...[...open, ...degraded].map(({ id }) => id), ...failing.map(([id]) => id)])];
}

/** The targets among these breaker keys that the route made by passing a caller's model name through. */
function namedByCallers({ name, targets }: Route, breakerKeys: readonly string[]): Target[] {
  const passing = targets.filter(({ model }) => model === '*' || name === '*');
  if (passing.length === 0) return [];
  const prefixes = passing.map(({ provider }) => `${name} ${provider.name}/`);
  return breakerKeys.flatMap((breakerKey) => {
    const at = prefixes.findIndex((prefix) => breakerKey.startsWith(prefix));
    const target = passing[at];
    if (!target || targets.some((listed) => listed.breakerKey === breakerKey)) return [];
    return targetOf(name, target.provider, breakerKey.slice(prefixes[at]?.length), target);
  });
}
