import { Routing } from '../../config/routing.js';
import type { Client, Config, Route } from '../../core/index.js';

export const directRoutesOf = ({ direct }: Client, config: Config): Route[] =>
  direct ? [...config.directRoutes.values()] : [];

/** The named routes that a client may ask for, and the summary and embedding routes that those use. */
export function routesOf(client: Client, config: Config): Route[] {
  const routing = new Routing(config);
  const names = new Set([
    ...(client.routes ?? config.routes.keys()),
    ...directRoutesOf(client, config).flatMap(helpersOf),
  ]);
  const routes: Route[] = [];
  for (const name of names) {
    const route = routing.find(name, 'chat', false);
    if (!route) continue;
    routes.push(route);
    for (const helper of helpersOf(route)) names.add(helper);
  }
  return routes;
}

function helpersOf({ compression, summaryRoute, cache }: Route): string[] {
  const summarises = compression === 'summary' || compression === 'auto';
  return [summarises ? summaryRoute : undefined, cache?.semantic?.route].filter((name) => name !== undefined);
}
