import { errorOf, type Path } from '../config/problems.js';
import { allRoutes, type Config } from '../core/index.js';

const MAX_NAMED = 10;

/** Throws a `ConfigError` that names each setting which several workers could not honour without Redis. */
export function checkRedis(config: Config): void {
  if (config.redis) return;
  const problems = [
    ...limitsIn(config).map((path) => ({ path, harm: 'each worker would grant it in full' })),
    ...storesIn(config).map((path) => ({ path, harm: "a worker would not find the others' responses" })),
  ].map(({ path, harm }) => ({
    path,
    message: `with --workers this needs \`redis\`, or ${harm}. Add \`redis\` and restart, or run one worker.`,
  }));
  if (problems.length > 0) throw errorOf(problems.slice(0, MAX_NAMED));
}

function limitsIn({ providers, clients, ledger }: Config): Path[] {
  return [
    ...[...providers.values()].flatMap(({ name, limits }) =>
      setAmong(['providers', name], {
        max_concurrent: limits?.maxConcurrent,
        rpm: limits?.rpm,
        tpm: limits?.tpm,
      }),
    ),
    ...clients.flatMap(({ name, rpm, tpm, budget, perUser, jwt }) =>
      // Where there is a ledger, a signed token may carry a budget of its own.
      setAmong(['clients', name], { rpm, tpm, budget, per_user: perUser, jwt: ledger && jwt }),
    ),
  ];
}

function storesIn(config: Config): Path[] {
  return allRoutes(config)
    .filter(({ storeMs }) => storeMs)
    .map((route) => (config.routes.get(route.name) === route ? ['routes', route.name] : ['defaults']))
    .map((owner) => [...owner, 'store']);
}

const setAmong = (owner: Path, settings: Record<string, unknown>): Path[] =>
  Object.keys(settings).flatMap((name) => (settings[name] === undefined ? [] : [[...owner, name]]));
