import { Routing } from '../../config/routing.js';
import { type Client, type Config, mayUseRoute, type Route } from '../../core/index.js';

export const directRoutesOf = ({ direct }: Client, config: Config): Route[] =>
  direct ? [...config.directRoutes.values()] : [];

/** The named routes that a client may ask for, and the summary routes that those use. */
export function routesOf(client: Client, config: Config): Route[] {
  const routing = new Routing(config);
  const names = new Set([
    ...(client.routes ?? config.routes.keys()),
    ...directRoutesOf(client, config).flatMap(summaryRoutesOf),
  ]);
  const routes: Route[] = [];
  for (const name of names) {
    const route = routing.find(name, 'chat', false);
    if (!route || !mayUseRoute(client, name)) continue;
    routes.push(route);
    for (const summary of summaryRoutesOf(route)) names.add(summary);
  }
  return routes;
}

function summaryRoutesOf({ compression, summaryRoute }: Route): string[] {
  return summaryRoute !== undefined && (compression === 'summary' || compression === 'auto')
    ? [summaryRoute]
    : [];
}
