import { LRUCache } from 'lru-cache';
import { type Config, type EndpointName, type Route, type Target, targetOf } from '../core/index.js';

/** Finds the route for a model name. */
export class Routing {
  private readonly passedThrough = new LRUCache<string, Route>({ max: 1000 });
  private readonly fixed = new Map<string, Route>();

  constructor(private readonly config: Config) {
    for (const [name, route] of config.routes) if (!route.targets.some(isOpen)) this.fixed.set(name, route);
  }

  /** A route of that name, else `provider/model` where that is allowed, else the `*` route. */
  find(model: string, endpoint: EndpointName, mayGoDirect: boolean): Route | undefined {
    const fixed = this.fixed.get(model);
    if (fixed) return fixed;
    const key = `${endpoint} ${mayGoDirect} ${model}`;
    const route = this.passedThrough.get(key) ?? this.derive(model, endpoint, mayGoDirect);
    if (route) this.passedThrough.set(key, route);
    return route;
  }

  /** Whether the name is `provider/model` for a configured provider. */
  namesProvider(model: string): boolean {
    return this.direct(model) !== undefined;
  }

  private derive(model: string, endpoint: EndpointName, mayGoDirect: boolean): Route | undefined {
    const { routes } = this.config;
    const named = routes.get(model);
    if (named) return filledIn(named, model, isOpen);
    const direct = mayGoDirect ? this.direct(model) : undefined;
    if (direct) return direct;
    const fallback = routes.get('*');
    // A catch-all chain of chat models cannot stand in for an embedding model, so the name goes through.
    const takesName = (target: Target) =>
      isOpen(target) || (endpoint === 'embeddings' && !/embed/i.test(target.model));
    return fallback && filledIn(fallback, model, takesName);
  }

  private direct(model: string): Route | undefined {
    const [, provider = '', name] = /^([^/]+)\/(.+)$/.exec(model) ?? [];
    const route = this.config.directRoutes.get(provider);
    return route && name ? filledIn(route, name, isOpen) : undefined;
  }
}

const isOpen = (target: Target) => target.model === '*';

function filledIn(route: Route, model: string, takesName: (target: Target) => boolean): Route {
  if (!route.targets.some(takesName)) return route;
  const targets = route.targets.map((target) => {
    if (!takesName(target)) return target;
    // A price that was set for one model says nothing of another.
    const price = isOpen(target) ? target.price : undefined;
    return { ...targetOf(route.name, target.provider, model, target), label: 'other', price };
  });
  return { ...route, targets };
}
