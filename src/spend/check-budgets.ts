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
  const directRoutes = client.direct ? [...config.directRoutes.values()] : [];
  const names = [...(client.routes ?? config.routes.keys()), ...directRoutes.flatMap(helpersOf)];
  const routed = routesReached(new Set(names), config).flatMap(({ name, targets }) =>
    targets
      .filter(isSurelyUnpriced)
      .map(({ id }) => `${start} the route "${name}" reaches ${id}, which has no price. ${ADD_PRICE}`),
  );
  const direct = directRoutes
    .flatMap(({ targets }) => targets.filter(isSurelyUnpriced))
    .map(({ id }) => `${start} \`direct\` reaches ${id}, which has no price. ${NOT_DIRECT}`);
  return [...routed, ...direct];
}

/** The named routes, and those that are called for their sake. */
function routesReached(names: Set<string>, config: Config): Route[] {
  const routing = new Routing(config);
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

/** A name that the caller chooses is judged with each request, unless no name could have a price. */
function isSurelyUnpriced(target: Target): boolean {
  if (target.model === '*') return !target.price && !sellerOf(target.provider);
  return !tariffOf(target, Date.now());
}
