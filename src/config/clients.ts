import type { Client } from '../core/index.js';
import { quote, type Report } from './problems.js';
import { checkRouteName } from './routes.js';
import type { ConfigSpec } from './schema/index.js';

export function resolveClients(spec: ConfigSpec, report: Report): Client[] {
  const owners = new Map<string | undefined, string>([[spec.admin_key, '`admin_key`']]);
  return Object.entries(spec.clients ?? {}).map(
    ([name, { key, direct, routes, passthrough = false, rpm, tpm, budget }]) => {
      const path = ['clients', name];
      const owner = owners.get(key);
      if (owner) report([...path, 'key'], `the same key as ${owner}. Give each its own.`);
      else owners.set(key, `the client ${quote(name)}`);
      for (const [at, route] of routes?.entries() ?? [])
        checkRouteName(route, [...path, 'routes', at], spec, report);
      if (budget && !spec.ledger) {
        report(
          [...path, 'budget'],
          'a budget needs a ledger, to outlast a restart. Add `ledger: usage.db` at the top.',
        );
      }
      return { name, key, direct: direct ?? spec.direct ?? false, routes, passthrough, rpm, tpm, budget };
    },
  );
}
