import { existsSync } from 'node:fs';
import { dirname } from 'node:path';
import { type Client, type Config, mayUseRoute, type Provider, type Route } from '../core/index.js';

/** In dollars per million tokens. No model costs less, and none costs this much for one token. */
const MIN_LIKELY_PRICE = 0.001;
const EXPIRY_NOTICE_MS = 14 * 86_400_000;

const NO_CLIENTS =
  '`clients` is empty, so every call is refused. Add a client, or remove the section to ask for no key.';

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
  for (const { id, price } of targets) {
    if (Object.values(price ?? {}).some((dollars) => dollars > 0 && dollars < MIN_LIKELY_PRICE))
      yield `route ${name}: the price of ${id} looks like dollars per token, but is read as dollars per million tokens. Multiply it by a million.`;
  }
  for (const { id, dialects, params, defaultParams } of targets) {
    if ({ ...defaultParams, ...params }.stop && dialects.includes('responses'))
      yield `route ${name}: the \`stop\` of ${id} is not sent when it is asked in the Responses API, which has none.`;
  }
  const enabled = targets.filter(({ isDisabled }) => !isDisabled);
  if (enabled.length === 0) return yield `route ${name}: every target is disabled, so it serves nothing.`;
  const [only, ...others] = new Set(enabled.map(({ provider }) => provider.name));
  if (others.length === 0)
    yield `route ${name}: every target is on ${only}, so nothing stands in when it is down.`;
}

function* providerWarnings({ name, keys, keySource }: Provider): Generator<string> {
  if (keys.some(({ secret }) => /[\s;]/.test(secret)))
    yield `provider ${name}: a key holds a space or a semicolon. If it is several keys, put commas between them.`;
  if (keySource?.kind === 'file' && !existsSync(keySource.path)) {
    yield `provider ${name}: its key_file does not exist yet.`;
  }
}

function* clientWarnings(
  { name, key, keys, jwt, expiresAt = Infinity }: Client,
  now: number,
): Generator<string> {
  if (keys.length === 0 && !jwt)
    yield `client ${name}: has no key, so it cannot call. \`understudy key\` makes one.`;
  if (key.includes(','))
    yield `client ${name}: its \`key\` holds a comma, so each of the ${keys.length - 1} parts is a key too. Write \`keys\` if that is meant, or else the key's hash.`;
  if (expiresAt <= now) yield `client ${name}: it has expired, so its keys are refused.`;
  else if (expiresAt - now < EXPIRY_NOTICE_MS)
    yield `client ${name}: it expires at ${new Date(expiresAt).toISOString()}.`;
}

function* helperRouteWarnings(client: Client, routes: Config['routes']): Generator<string> {
  for (const name of client.routes ?? []) {
    const { compression = 'extractive', summaryRoute } = routes.get(name) ?? {};
    if (compression !== 'extractive' && summaryRoute !== undefined && !mayUseRoute(client, summaryRoute))
      yield `client ${client.name}: it gets extracts and no summaries on the route ${name} until its \`routes\` list ${summaryRoute}.`;
    const { route, judge } = routes.get(name)?.cache?.semantic ?? {};
    const missing = [route, judge].filter((needed) => needed !== undefined && !mayUseRoute(client, needed));
    if (missing.length > 0)
      yield `client ${client.name}: it gets no semantic hits on the route ${name} until its \`routes\` list ${missing.join(' and ')}.`;
  }
}

function* ledgerWarnings(ledger: Config['ledger']): Generator<string> {
  const folder = ledger && dirname(ledger.path);
  if (folder && !existsSync(folder))
    yield `ledger: the proxy will not start until the folder ${folder} exists.`;
}

/** What is valid in a config, but may not be meant. */
export function warningsOf(
  { routes, providers, clients, requiresKey, ledger }: Config,
  now = Date.now(),
): string[] {
  return [
    ...[...routes.values()].flatMap((route) => [...routeWarnings(route)]),
    ...[...providers.values()].flatMap((provider) => [...providerWarnings(provider)]),
    ...clients.flatMap((client) => [...clientWarnings(client, now), ...helperRouteWarnings(client, routes)]),
    ...(requiresKey && clients.length === 0 ? [NO_CLIENTS] : []),
    ...ledgerWarnings(ledger),
  ];
}
