import { type Client, HASH_PREFIX, hashOfKey, hashOfWritten, type TokenSettings } from '../core/index.js';
import { type Path, quote, type Report } from './problems.js';
import { checkRouteName } from './routes.js';
import type { ClientSpec } from './schema/client.js';
import type { ConfigSpec } from './schema/index.js';
import { splitList } from './values.js';

const NEEDS_LEDGER = 'a budget needs a ledger, to outlast a restart. Add `ledger: usage.db` at the top.';

// A token is tried against every client with its issuer and audience, so a forged one costs this many checks.
const MAX_CLIENTS_ALIKE = 10;

function keysOf({ key, keys }: ClientSpec): string[] {
  if (typeof key !== 'string') return keys ?? key ?? [];
  const parts = splitList(key);
  // A single key may contain a comma, so the whole string is accepted as a key, as well as each of its
  // parts.
  const mayBeOne = !parts.some((part) => HASH_PREFIX.test(part));
  return mayBeOne ? [...new Set([key, ...parts])] : parts;
}

function flawOf(key: string): string | undefined {
  if (!HASH_PREFIX.test(key)) return undefined;
  const hash = hashOfWritten(key);
  if (!/^[\da-f]{64}$/.test(hash))
    return 'a hash has 64 hex digits after "sha256:". `understudy key` prints a key with its hash.';
  if (hash === hashOfKey(''))
    return 'this is the hash of no key at all, which would let anyone in. Hash the key itself.';
  return undefined;
}

function tokenSettingsOf({ jwt }: ClientSpec): TokenSettings | undefined {
  if (!jwt) return undefined;
  const { secret = [], jwks_url: keySetUrl, issuer, audience } = jwt;
  return { secrets: [secret].flat(), keySetUrl, issuer, audience };
}

/** Every token must belong to one client, which can be found quickly. */
function checkTokensDiffer(clients: readonly Client[], report: Report): void {
  const groups = new Map<string, Client[]>();
  const signersOf = ({ jwt }: Client) => (jwt?.keySetUrl ? [jwt.keySetUrl] : (jwt?.secrets ?? []));
  for (const client of clients) {
    if (!client.jwt) continue;
    const claims = JSON.stringify([client.jwt.issuer, client.jwt.audience]);
    const alike = groups.get(claims) ?? [];
    const twin = alike.find((other) => signersOf(other).some((signer) => signersOf(client).includes(signer)));
    const flaw = twin
      ? `takes the same tokens as the client ${quote(twin.name)}`
      : alike.length === MAX_CLIENTS_ALIKE &&
        `${MAX_CLIENTS_ALIKE} other clients have this issuer and audience`;
    if (flaw) report(['clients', client.name, 'jwt'], `${flaw}. Give it an \`audience\` of its own.`);
    else groups.set(claims, [...alike, client]);
  }
}

export function resolveClients(spec: ConfigSpec, report: Report): Client[] {
  const owners = new Map<string, string>();
  const claim = (keys: readonly string[], owner: string, path: Path) => {
    for (const key of keys) {
      const other = owners.get(hashOfWritten(key));
      const flaw = other ? `the same key as ${other}. Give each its own.` : flawOf(key);
      if (flaw) report(path, flaw);
    }
    for (const key of keys) owners.set(hashOfWritten(key), owner);
  };
  if (spec.admin_key) claim([spec.admin_key], '`admin_key`', ['admin_key']);

  const clients = Object.entries(spec.clients ?? {}).map(([name, written]): Client => {
    const client = written ?? {};
    const { direct = spec.direct ?? false, routes, passthrough = false, rpm, tpm, budget } = client;
    const path = ['clients', name];
    const keys = keysOf(client);
    const [key = ''] = keys;
    if (client.key && client.keys) report(path, 'has `keys` and `key`. Keep one.');
    claim(keys, `the client ${quote(name)}`, [...path, client.key ? 'key' : 'keys']);
    for (const [at, route] of routes?.entries() ?? [])
      checkRouteName(route, [...path, 'routes', at], spec, report);
    const perUser = client.per_user;
    if (budget && !spec.ledger) report([...path, 'budget'], NEEDS_LEDGER);
    else if (perUser?.budget && !spec.ledger) report([...path, 'per_user', 'budget'], NEEDS_LEDGER);
    const jwt = tokenSettingsOf(client);
    const blocked = client.blocked ? new Set(client.blocked.map(String)) : undefined;
    const expiresAt = client.expires;
    return {
      name,
      key,
      keys,
      jwt,
      blocked,
      expiresAt,
      direct,
      routes,
      passthrough,
      rpm,
      tpm,
      budget,
      perUser,
    };
  });
  checkTokensDiffer(clients, report);
  return clients;
}
