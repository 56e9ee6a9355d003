import { loadConfig } from '../config/index.js';
import { jsonSchema } from '../config/json-schema.js';
import { warningsOf } from '../config/warnings.js';
import type { Config, Provider, Route } from '../core/index.js';

function keysOf({ keys, keySource }: Provider): string {
  if (keySource) return `keys from a ${keySource.kind}`;
  if (!keys[0]?.secret) return 'no key';
  const fingerprints = keys.map(({ fingerprint }) => fingerprint).join(' ');
  return `${keys.length === 1 ? '1 key' : `${keys.length} keys`} (${fingerprints})`;
}

function chainOf({ name, targets }: Route): string[] {
  const width = Math.max(...targets.map(({ id }) => id.length));
  const rows = targets.map(({ id, priority, weight, provider }) => {
    const isGrouped = targets.filter((other) => other.priority === priority).length > 1;
    // The query is left out: some gateways take a key there.
    const notes = [
      provider.origin + provider.basePath,
      keysOf(provider),
      ...(isGrouped ? [`weight ${weight}`] : []),
    ];
    return `  ${priority + 1}. ${id.padEnd(width)}  ${notes.join(', ')}`;
  });
  return [name === '*' ? '* (any other model name)' : name, ...rows];
}

function outline(config: Config): string[][] {
  const routes = [...config.routes.values()];
  const routed = new Set(routes.flatMap(({ targets }) => targets.map(({ provider }) => provider.name)));
  const unrouted = [...config.directRoutes].filter(([name]) => !routed.has(name));
  const clients = config.clients.map(({ name }) => name).join(', ');
  return [
    ...routes.map(chainOf),
    ...unrouted.map(([name, route]) =>
      chainOf({ ...route, name: `${name}/MODEL (on no route; by this name only)` }),
    ),
    [`Clients: ${clients || 'none, so callers need no key'}`],
  ];
}

/** Validates a config and prints what it serves. It calls no provider and runs no `key_command`. */
export async function check(options: { config?: string; schema?: boolean } = {}): Promise<void> {
  if (options.schema) return console.log(jsonSchema());
  const { config, file } = await loadConfig({ file: options.config });
  const paragraphs = [
    ...outline(config),
    warningsOf(config).map((warning) => `Warning: ${warning}`),
    [
      file
        ? `${options.config ?? file} is valid.`
        : 'There is no config file. The environment is enough to serve.',
    ],
  ];
  console.log(
    paragraphs
      .filter((lines) => lines.length > 0)
      .map((lines) => lines.join('\n'))
      .join('\n\n'),
  );
}
