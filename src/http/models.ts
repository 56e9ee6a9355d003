import type { Routing } from '../config/routing.js';
import { type Client, type Config, type ListedModel, mayUseRoute } from '../core/index.js';

/** A pattern is no name to ask for, so the model behind it is listed instead, if it names one. */
export function listModels({ routes }: Config, routing: Routing, client: Client): ListedModel[] {
  const allowed = [...routes.values()].filter(({ name }) => mayUseRoute(client, name));
  const names = allowed.flatMap(({ name, targets }) => (name === '*' ? (targets[0]?.model ?? []) : name));
  return [...new Set(names)].flatMap((name) =>
    name.includes('*') ? [] : (findModel(routing, client, name) ?? []),
  );
}

/**
 * A route's limits are its primary's, or the lowest in a group of primaries. A small last resort must not cramp a
 * client all day, and the client is told "too long" when that is all there is.
 */
export function findModel(routing: Routing, client: Client, id: string): ListedModel | undefined {
  const route = routing.find(id, 'chat', client.direct);
  if (!route || !mayUseRoute(client, route.name)) return undefined;
  const inService = route.targets.filter(({ isDisabled }) => !isDisabled);
  const primaries = inService.filter(({ priority }) => priority === inService[0]?.priority);
  return {
    id,
    window: lowest(primaries.map(({ profile }) => profile.window ?? profile.listedWindow())),
    outputLimit: lowest(primaries.map(({ profile }) => profile.outputLimit)),
  };
}

function lowest(limits: readonly (number | undefined)[]): number | undefined {
  const known = limits.filter((limit) => limit !== undefined);
  return known.length > 0 ? Math.min(...known) : undefined;
}
