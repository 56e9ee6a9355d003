// Which targets are rehearsed, and on what terms.
import { ConfigError } from '../../config/index.js';
import { Routing } from '../../config/routing.js';
import { type Config, isConversational, type Route, type Target } from '../../core/index.js';
import { printable } from '../../core/printable.js';
import { probeTargetsOf } from '../../features/probe/probe-targets.js';

/** A target on a route. */
export interface Role {
  readonly route: Route;
  readonly target: Target;
  /** The route's first target that is not out for maintenance. */
  readonly primary: Target | undefined;
  /** Why it cannot be tried. */
  readonly excuse: string | undefined;
  /** Roles with the same identity would get the same requests, so only the first is tried. */
  readonly identity: string;
}

/** The targets of every route, or of the one that is named. `models` are names that callers send to patterns. */
export function castOf(config: Config, name: string | undefined, models: readonly string[]): Role[] {
  const routes = routesOf(config, name);
  const routing = new Routing({ ...config, routes: new Map(routes.map((route) => [route.name, route])) });
  const matched = models.map((model) => {
    const route = routing.find(model, 'chat', false);
    if (route?.name.includes('*')) return route;
    throw new ConfigError(`--model: no pattern among the routes to rehearse takes "${printable(model)}".`);
  });
  return routes
    .flatMap((route) => {
      if (!route.name.includes('*')) return routing.find(route.name, 'chat', false) ?? route;
      const filled = matched.filter(({ name }) => name === route.name);
      return filled.length > 0 ? filled : route;
    })
    .flatMap((route) => rolesOn(route, config));
}

function routesOf(config: Config, name: string | undefined): Route[] {
  if (name === undefined) {
    if (config.routes.size > 0) return [...config.routes.values()];
    throw new ConfigError('The config has no routes. Name a target: `understudy rehearse PROVIDER/MODEL`.');
  }
  const route = config.routes.get(name) ?? new Routing(config).find(name, 'chat', true);
  if (route) return [route];
  const names = [...config.routes.keys()].join(', ') || 'none';
  throw new ConfigError(`No route is named "${printable(name)}". The routes are: ${names}.`);
}

function rolesOn(route: Route, config: Config): Role[] {
  const probeTargets = probeTargetsOf({
    ...config,
    routes: new Map([[route.name, route]]),
    directRoutes: new Map(),
  });
  const primary = route.targets.find(({ isDisabled }) => !isDisabled);
  return route.targets.map((target) => {
    const converses = probeTargets.some(
      (each) => each.target.id === target.id && each.isProbed && isConversational(each.endpoint),
    );
    return {
      route,
      target,
      primary,
      excuse: excuseOf(target, converses),
      identity: identityOf(route, target),
    };
  });
}

function excuseOf({ provider, model, isDisabled }: Target, converses: boolean): string | undefined {
  if (isDisabled) return 'It is disabled in the config.';
  if (provider.usesCallersKey) return "It takes the caller's own credential, and a rehearsal has none.";
  if (model === '*') return 'It is a pattern. Add --model with a name that callers send.';
  return converses ? undefined : 'It holds no conversation. `understudy doctor` tries embedding models.';
}

function identityOf(
  { repairParams, repairToolCalls, checkAnswers, reasoning }: Route,
  target: Target,
): string {
  const { provider, breakerKey, label, weight, priority, ...own } = target;
  return JSON.stringify([own, priority === 0, repairParams, repairToolCalls, checkAnswers, reasoning]);
}

/**
 * The route with this target alone, and with no drill. It keeps its place, which decides whether it gets the plain
 * form. What would hold a request back, or spend more on it, is off.
 */
export function aloneOn({ route, target }: Role, timeoutMs: number): Route {
  return {
    ...route,
    targets: [{ ...target, chaos: undefined, slow: undefined }],
    timeouts: { ...route.timeouts, totalMs: timeoutMs },
    breaker: { ...route.breaker, failures: Number.MAX_SAFE_INTEGER },
    waitOutMs: undefined,
    hedgeMs: undefined,
    hedgesWhenSlow: false,
    continuation: 0,
    compression: undefined,
  };
}
