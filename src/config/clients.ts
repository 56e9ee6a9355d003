import { type Client, HASH_PREFIX, hashOfKey, hashOfWritten } from '../core/index.js';
import { type Path, quote, type Report } from './problems.js';
import { checkRouteName } from './routes.js';
import type { ClientSpec } from './schema/client.js';
import type { ConfigSpec } from './schema/index.js';
import { splitList } from './values.js';

const NEEDS_LEDGER = 'a budget needs a ledger, to outlast a restart. Add `ledger: usage.db` at the top.';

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

  return Object.entries(spec.clients ?? {}).map(([name, written]) => {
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
    const limits = { rpm, tpm, budget, perUser };
    return { name, key, keys, expiresAt: client.expires, direct, routes, passthrough, ...limits };
  });
}
