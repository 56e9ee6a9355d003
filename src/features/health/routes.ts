// How a route stands: its targets, the models that go through its patterns, and who is serving.
import { isDegraded, type Progress, type Route } from '../../core/index.js';
import { hasFault, isAble, isInMaintenance } from '../status/page/reading.js';
import { MAX_NAMED, NEVER, type RouteActivity } from './activity.js';
import { isoOrNull, type Moment } from './moment.js';
import { idOnRoute, ownerOf, passedThrough, summedUp } from './patterns.js';
import type { RouteStatus, TargetStatus, Waiting } from './shape.js';
import { EVIDENCE_LASTS_MS, IDLE_AFTER_MS, statusOf } from './targets.js';
import { waitingOf } from './waiting.js';

const MAX_MODELS_LISTED = 10;
/** Nobody may ever ask again for a model that a caller named, so its failure is forgotten after this long. */
const FAILURE_KEPT_MS = 10 * 60_000;

/** The keys of the breakers and degradations that are in force, whichever replica made them. */
export function suspectsOf({ state, now }: Moment): string[] {
  return [
    ...state.facts.all('breaker').filter(({ open, until }) => open && now < until + FAILURE_KEPT_MS),
    ...state.facts.all('degradation').filter((fact) => isDegraded(fact, now)),
  ].map(({ id }) => id);
}

export function statusOfRoute(
  route: Route,
  running: readonly Progress[],
  suspects: readonly string[],
  moment: Moment,
): RouteStatus {
  const activity = moment.activity.ofRoute(route);
  const waiting = waitingOf(running, activity, moment.now);
  const listed = route.targets.map((target) => statusOf(route, target, moment));
  const models = modelsOf(route, suspects, moment);
  const all = [...listed, ...models];
  for (const target of all) target.is_serving = isServing(target, all, waiting, activity);

  const through = (id: string) => models.filter(({ via }) => via === id);
  const targets = listed.map((one) => (one.id.includes('*') ? summedUp(one, through(one.id)) : one));
  return {
    name: route.name,
    serving: targets.filter(({ is_serving }) => is_serving).map(({ id }) => id),
    targets,
    passed_through: [...new Set(listed.map(({ id }) => id))].flatMap((id) =>
      through(id).slice(0, MAX_MODELS_LISTED),
    ),
    is_off_primary: isOffPrimary(targets),
    last_request_at: isoOrNull(activity.requestedAt),
    waiting,
  };
}

/** The models that callers have named on a route: those in trouble first, and then the latest. */
function modelsOf(route: Route, suspects: readonly string[], moment: Moment): TargetStatus[] {
  const { named } = moment.activity.ofRoute(route);
  const suspected = suspects.flatMap((breakerKey) => idOnRoute(route, breakerKey) ?? []).slice(0, MAX_NAMED);
  const models = [...new Set([...named.keys(), ...suspected])].flatMap((id) => {
    const owner = ownerOf(route, id);
    if (!owner || owner.id === id) return [];
    const model = { ...statusOf(route, passedThrough(route, owner, id), moment), via: owner.id };
    const idleMs = moment.now - (named.peek(id)?.neededAt ?? NEVER);
    const keptMs = model.cause ? FAILURE_KEPT_MS : keptMsOn(route);
    return hasFault(model) || suspected.includes(id) || idleMs < keptMs ? model : [];
  });
  return models.sort((a, b) => Number(hasFault(b)) - Number(hasFault(a)));
}

/** A request to `provider/model` has no route of its own to be listed on, so it is shown only for a while. */
const keptMsOn = ({ name }: Route) => (name === 'direct' ? IDLE_AFTER_MS : Number.POSITIVE_INFINITY);

/** A target is serving if it gave one of the route's latest answers, and nothing since says that it has stopped. */
function isServing(
  target: TargetStatus,
  all: readonly TargetStatus[],
  waiting: readonly Waiting[],
  route: RouteActivity,
): boolean {
  const seen = route.find(target.id);
  if (!seen || !isAble(target) || seen.servedAt <= route.servedAt - EVIDENCE_LASTS_MS) return false;
  if (seen.servedAt === NEVER || (target.state === 'degraded' && target.passed_over)) return false;
  if (seen.cannotTake && seen.cannotTake.at >= seen.servedAt) return false;
  if (waiting.some((group) => group.target === target.id && group.overdue > 0 && target.answers === 0))
    return false;
  const replaced = all.find(({ id }) => id === seen.standsInFor);
  return !(replaced?.state === 'ready' && !replaced.passed_over);
}

/** The members of the first place that is not out for maintenance. */
export function primariesOf(targets: readonly TargetStatus[]): TargetStatus[] {
  const inService = targets.filter((target) => !isInMaintenance(target));
  return inService.filter(({ place }) => place === inService[0]?.place);
}

function isOffPrimary(targets: readonly TargetStatus[]): boolean {
  const primaries = primariesOf(targets);
  // A proxy may have only one caller, so a verdict on that caller counts. One on a single request does not.
  const isOut = ({ breaker, keys_ready, only_for }: TargetStatus) =>
    (breaker !== 'closed' || keys_ready === 0) && only_for !== 'request';
  return primaries.length > 0 && primaries.every(isOut);
}
