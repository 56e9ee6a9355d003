import { classify } from '../../policies/classify/index.js';
import { loadPolicies } from '../../policies/index.js';
import { DIALECTS, FORWARDED_HEADERS } from '../../providers/index.js';
import { Routing } from '../config/routing.js';
import type { Client, Config, Endpoint, ErrorResponse, Policies, Route } from '../core/index.js';
import type { EngineDeps } from '../engine/deps.js';
import { type Hooks, hooksOf } from '../engine/hooks.js';
import type { Serve } from '../engine/sink.js';
import type { Access } from './access.js';

/** Everything that follows from one config. A request keeps the one that it arrived under. */
export interface ConfigSnapshot {
  readonly deps: EngineDeps;
  readonly access: Access;
  readonly routing: Routing;
  /** Asks the features whether to refuse a request before its body is read. */
  screen(client: Client, endpoint: Endpoint): ErrorResponse | undefined;
  /** The engine, behind the features' stages. */
  readonly serve: Serve;
}

/** What the engine is given that does not follow from the config. */
export type Services = Pick<
  EngineDeps,
  'state' | 'transport' | 'memory' | 'observers' | 'clock' | 'random' | 'inBatch' | 'replaceKey'
>;

/** Gives the engine the policies and routes of a config. */
export async function loadEngine(
  config: Config,
  services: Services,
): Promise<Pick<ConfigSnapshot, 'deps' | 'routing'>> {
  await Promise.all([...config.providers.values()].map(({ host }) => host.load?.()));
  const routing = new Routing(config);
  const deps: EngineDeps = {
    ...services,
    config,
    classify,
    dialects: DIALECTS,
    forwardedHeaders: FORWARDED_HEADERS,
    hooksFor: memoised(await loadPolicies(config)),
    routeNamed: (name, call) => routing.find(name, call.endpoint.name, true),
  };
  return { deps, routing };
}

function memoised(policiesFor: (route: Route, endpoint: Endpoint) => Policies): EngineDeps['hooksFor'] {
  const known = new WeakMap<Route, WeakMap<Endpoint, Hooks>>();
  return ({ route, endpoint }) => {
    let hooks = known.get(route)?.get(endpoint);
    if (!hooks) {
      hooks = hooksOf(policiesFor(route, endpoint));
      known.set(route, (known.get(route) ?? new WeakMap()).set(endpoint, hooks));
    }
    return hooks;
  };
}
