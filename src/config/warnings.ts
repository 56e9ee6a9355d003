import { existsSync } from 'node:fs';
import { dirname } from 'node:path';
import type { Config, Provider, Route } from '../core/index.js';

function* routeWarnings({ name, targets }: Route): Generator<string> {
  for (const { id, chaos } of targets) {
    if (!chaos?.rate) continue;
    const percent = Number((chaos.rate * 100).toPrecision(3));
    yield `route ${name}: a drill is on. ${percent}% of the attempts on ${id} fail on purpose (${chaos.faults.join(', ')}).`;
  }
  for (const { id, priority, weight } of targets) {
    if (weight === 1 || targets.filter((other) => other.priority === priority).length > 1) continue;
    yield `route ${name}: the weight of ${id} does nothing, since it is in no group.`;
  }
  const [only, ...others] = new Set(targets.map(({ provider }) => provider.name));
  if (others.length === 0)
    yield `route ${name}: every target is on ${only}, so nothing stands in when it is down.`;
}

function* providerWarnings({ name, keySource }: Provider): Generator<string> {
  if (keySource?.kind === 'file' && !existsSync(keySource.path)) {
    yield `provider ${name}: its key_file does not exist yet.`;
  }
}

function* ledgerWarnings(ledger: Config['ledger']): Generator<string> {
  const folder = ledger && dirname(ledger.path);
  if (folder && !existsSync(folder))
    yield `ledger: the proxy will not start until the folder ${folder} exists.`;
}

/** What is valid in a config, but may not be meant. */
export function warningsOf({ routes, providers, ledger }: Config): string[] {
  return [
    ...[...routes.values()].flatMap((route) => [...routeWarnings(route)]),
    ...[...providers.values()].flatMap((provider) => [...providerWarnings(provider)]),
    ...ledgerWarnings(ledger),
  ];
}
