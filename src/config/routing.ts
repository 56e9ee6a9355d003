import { LRUCache } from 'lru-cache';
import { type Config, type Endpoint, isConversational, type Route, type Target } from '../core/index.js';
import { targetOf } from './target.js';

/** Finds the route for a model name. */
export class Routing {
  private readonly passedThrough = new LRUCache<string, Route>({ max: 1000 });
  private readonly fixed = new Map<string, Route>();
  /** The routes whose names are patterns, the longest first. */
  private readonly patterns: Route[];

  constructor(private readonly config: Config) {
    for (const [name, route] of config.routes) if (!route.targets.some(isOpen)) this.fixed.set(name, route);
    this.patterns = [...config.routes.values()]
      .filter(({ name }) => name !== '*' && name.includes('*'))
      .sort((a, b) => b.name.length - a.name.length);
  }

  /** A route of that name, else a pattern, else `provider/model` where that is allowed, else the `*` route. */
  find(model: string, endpoint: Endpoint['name'], mayGoDirect: boolean): Route | undefined {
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

  private derive(model: string, endpoint: Endpoint['name'], mayGoDirect: boolean): Route | undefined {
    const { routes } = this.config;
    const named = routes.get(model);
    if (named && !model.includes('*')) return filledIn(named, model, isOpen);
    for (const route of this.patterns) {
      const matched = matchOf(route.name, model);
      if (matched !== undefined) return filledIn(route, matched, isOpen);
    }
    const direct = mayGoDirect ? this.direct(model) : undefined;
    if (direct) return direct;
    const fallback = routes.get('*');
    // A catch-all chain of chat models cannot stand in for a model of another kind, so the name goes through.
    const takesName = (target: Target) =>
      isOpen(target) ||
      (!isConversational(endpoint) &&
        !target.profile.endpoints.includes(endpoint) &&
        target.dialects.some(isConversational));
    return fallback && filledIn(fallback, model, takesName);
  }

  private direct(model: string): Route | undefined {
    const [, provider = '', name] = /^([^/]+)\/(.+)$/.exec(model) ?? [];
    const route = this.config.directRoutes.get(provider);
    return route && name ? filledIn(route, name, isOpen) : undefined;
  }
}

const isOpen = (target: Target) => target.model === '*';

/** What the pattern's `*` stands for in this name. */
function matchOf(pattern: string, name: string): string | undefined {
  const [before = '', after = ''] = pattern.split('*');
  const fits = name.length >= before.length + after.length && name.startsWith(before) && name.endsWith(after);
  return fits ? name.slice(before.length, name.length - after.length) : undefined;
}

function filledIn(route: Route, matched: string, takesName: (target: Target) => boolean): Route {
  if (!route.targets.some(takesName)) return route;
  const targets = route.targets.map((target) => {
    if (!takesName(target)) return target;
    const { id, provider } = target;
    const written = isOpen(target) ? id.slice(provider.name.length + 1) : '*';
    const model = written.replaceAll('*', () => matched);
    // The target's price and params were written for its own model, and do not apply to the one that the
    // caller named.
    const unset = !isOpen(target) && {
      baseModel: undefined,
      maxOutputTokens: undefined,
      price: undefined,
      params: undefined,
      defaultParams: undefined,
    };
    return { ...targetOf(route.name, provider, model, { ...target, ...unset }), label: 'other' };
  });
  return { ...route, targets };
}
