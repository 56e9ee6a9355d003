import { type Config, cooldownId, type Route, type Target, targetOf } from '../../core/index.js';
import type { State } from '../../state/state.js';
import { causeOf, type LastErrors } from './last-errors.js';
import type { RouteStatus, TargetStatus } from './shape.js';
import { iso } from './text.js';

// One failure is a blip, and old ones say nothing of a target that has not been called since.
const FAILING_FROM = 2;
const FAILING_FOR_MS = 60_000;
const MAX_PASSED_THROUGH = 10;

export interface Moment {
  readonly config: Config;
  readonly state: State;
  readonly lastErrors: LastErrors;
  readonly now: number;
}

/** Each route's chain as it stands. Calls to `provider/model` appear, as `direct`, only while unhealthy. */
export function chainsOf(moment: Moment): RouteStatus[] {
  const { config, state, lastErrors, now } = moment;
  // A name that nobody asks for again is never probed, and must not alarm for ever.
  const open = state.facts.all('breaker').filter(({ open, until }) => open && now < until + FAILING_FOR_MS);
  const failing = [...lastErrors.ofTargets].filter(([, { at }]) => now < at + FAILING_FOR_MS);
  const unhealthy = [...new Set([...open.map(({ id }) => id), ...failing.map(([breakerKey]) => breakerKey)])];
  const passedThrough = (route: Route) =>
    namedByCallers(route, unhealthy)
      .map((target) => statusOf(target, moment))
      .filter(({ state }) => state !== 'ready')
      .slice(0, MAX_PASSED_THROUGH);

  const chains = [...config.routes.values()].map((route): RouteStatus => {
    const targets = route.targets.map((target) => statusOf(target, moment));
    const ready = targets.filter(({ state }) => state === 'ready');
    const serving = ready.filter(({ place }) => place === ready[0]?.place).map(({ id }) => id);
    return { name: route.name, serving, targets, passed_through: passedThrough(route) };
  });
  const direct = [...config.directRoutes.values()].flatMap(passedThrough);
  if (direct.length > 0) chains.push({ name: 'direct', serving: [], targets: [], passed_through: direct });
  return chains;
}

/** The targets among these breaker keys that the route made by passing a caller's model name through. */
function namedByCallers({ name, targets }: Route, breakerKeys: readonly string[]): Target[] {
  const unlisted = breakerKeys.filter(
    (breakerKey) => !targets.some((target) => target.breakerKey === breakerKey),
  );
  const passing = targets.filter(({ model }) => model === '*' || name === '*');
  return unlisted.flatMap((breakerKey) => {
    const target = passing.find(({ provider }) => breakerKey.startsWith(`${name} ${provider.name}/`));
    if (!target) return [];
    return targetOf(
      name,
      target.provider,
      breakerKey.slice(`${name} ${target.provider.name}/`.length),
      target,
    );
  });
}

function statusOf(target: Target, { state, lastErrors, now }: Moment): TargetStatus {
  const { id, provider, priority, breakerKey, chaos } = target;
  const cooling = provider.keys.flatMap((key) => {
    const cooldown = state.cooldown(target, key, now);
    return cooldown ? { cooldown, key } : [];
  });
  const keys = provider.keys.length;
  const ready: TargetStatus = {
    ...{ id, provider: provider.name, place: priority, state: 'ready', cause: null, until: null },
    ...{ keys_ready: keys - cooling.length, keys, drill: chaos ?? null },
  };

  const lastError = lastErrors.ofTargets.get(breakerKey);
  const breaker = state.fact('breaker', breakerKey);
  if (breaker?.open) {
    const stage = state.health(target).probing ? 'probing' : 'breaker_open';
    return { ...ready, state: stage, cause: causeOf(breaker.reason, lastError), until: iso(breaker.until) };
  }
  const [soonest] = cooling.sort((a, b) => a.cooldown.until - b.cooldown.until);
  if (soonest && cooling.length === keys) {
    const cause = causeOf(soonest.cooldown.reason, lastErrors.ofKeys.get(cooldownId(provider, soonest.key)));
    return { ...ready, state: 'no_ready_key', cause, until: iso(soonest.cooldown.until) };
  }
  // Another replica may have found it healthy, and closed the breaker.
  const isCurrent = lastError && lastError.at >= Math.max(now - FAILING_FOR_MS, breaker?.at ?? 0);
  if (!isCurrent || lastError.inARow < FAILING_FROM) return ready;
  return { ...ready, state: 'failing', cause: causeOf(lastError.reason, lastError) };
}
