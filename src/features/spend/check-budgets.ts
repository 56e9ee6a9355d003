import { errorOf, type Locate, type Problem } from '../../config/problems.js';
import type { Client, Config, Target } from '../../core/index.js';
import { isSurelyUnpriced } from './prices/index.js';
import { directRoutesOf, routesOf } from './reach.js';

const ADD_PRICE =
  'Give that target `price: { input, output }`, in dollars per million tokens (0 if it is free), or keep the client off the route with `routes`.';
const NOT_DIRECT = 'Set `direct: false` on the client, and give it routes whose targets have a `price`.';

// A config is checked when its file is loaded, so that errors can name a line, and need not be checked again.
const passed = new WeakSet<Config>();

/** Refuses a budget whose client could spend without being counted. */
export async function checkBudgets(config: Config, locate?: Locate): Promise<void> {
  if (passed.has(config)) return;
  // Thousands of clients usually reach the same few routes.
  const byReach = new Map<string, string[]>();
  const problems = config.clients.flatMap((client): Problem[] => {
    if (!client.budget) return [];
    const reach = JSON.stringify([client.routes, client.direct]);
    const messages = byReach.get(reach) ?? unpricedInReach(client, config);
    byReach.set(reach, messages);
    return messages.map((message) => ({ path: ['clients', client.name, 'budget'], message }));
  });
  if (problems.length > 0) throw errorOf(problems, locate);
  passed.add(config);
}

const needsPrice = (target: Target) => !target.isDisabled && isSurelyUnpriced(target);

function unpricedInReach(client: Client, config: Config): string[] {
  const routed = routesOf(client, config).flatMap(({ name, targets }) =>
    targets
      .filter(needsPrice)
      .map(({ id }) => `the route "${name}" reaches ${id}, which has no price. ${ADD_PRICE}`),
  );
  const direct = directRoutesOf(client, config)
    .flatMap(({ targets }) => targets.filter(needsPrice))
    .map(({ id }) => `\`direct\` reaches ${id}, which has no price. ${NOT_DIRECT}`);
  return [...routed, ...direct];
}
