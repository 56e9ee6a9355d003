import { ConfigError } from '../config/index.js';
import type { Client, Config, Route, Target } from '../core/index.js';
import { Routing } from '../routing.js';
import { sellerOf, tariffOf } from './prices.js';

const ADD_PRICE =
  'Give that target `price: { input, output }`, in dollars per million tokens (0 if it is free), or keep the client off the route with `routes`.';
const NOT_DIRECT = 'Set `direct: false` on the client, and give it routes whose targets have a `price`.';

/** Refuses a budget whose client could spend without being counted. */
export async function checkBudgets(config: Config): Promise<void> {
  const problems = config.clients.flatMap((client) => (client.budget ? problemsOf(client, config) : []));
  if (problems.length > 0) throw new ConfigError([...new Set(problems)].join('\n'));
}

function problemsOf(client: Client, config: Config): string[] {
  const start = `clients.${client.name}.budget:`;
  const routed = routesReached(client, config).flatMap(({ name, targets }) =>
    targets
      .filter(isSurelyUnpriced)
      .map(({ id }) => `${start} the route "${name}" reaches ${id}, which has no price. ${ADD_PRICE}`),
  );
  const direct = [...(client.direct ? config.directRoutes.values() : [])]
    .flatMap(({ targets }) => targets.filter(isSurelyUnpriced))
    .map(({ id }) => `${start} \`direct\` reaches ${id}, which has no price. ${NOT_DIRECT}`);
  return [...routed, ...direct];
}

/** The client's own routes, and those that are called for their sake. */
function routesReached(client: Client, config: Config): Route[] {
  const routing = new Routing(config);
  const names = new Set(client.routes ?? config.routes.keys());
  const routes: Route[] = [];
  for (const name of names) {
    const route = routing.find(name, 'chat', false);
    if (!route) continue;
    routes.push(route);
    const summarises = route.compression === 'summary' || route.compression === 'auto';
    if (summarises && route.summaryRoute) names.add(route.summaryRoute);
    if (route.cache?.semantic) names.add(route.cache.semantic.route);
  }
  return routes;
}

/** A name that the caller chooses is judged with each request, unless no name could have a price. */
function isSurelyUnpriced(target: Target): boolean {
  if (target.model === '*') return !target.price && !sellerOf(target.provider);
  return !tariffOf(target, Date.now());
}
