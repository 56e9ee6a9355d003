// A refused reload grants nothing, but it still revokes: a mistake elsewhere must not keep a removed key alive.
import { randomUUID } from 'node:crypto';
import { type Client, type Config, hashOfWritten } from '../core/index.js';
import { client as clientSchema } from './schema/client.js';
import { valueAt } from './tree.js';

const BETWEEN_KEYS = /[\s,;"'[\]{}]+/;

function textsIn(tree: unknown): string[] {
  if (typeof tree === 'object') return Object.values(tree ?? {}).flatMap(textsIn);
  return tree === undefined ? [] : [String(tree)];
}

/** Whether a key is written anywhere in the draft. One that a slip has put in the wrong place was not removed. */
function mentionsIn(draft: unknown): (key: string) => boolean {
  const texts = textsIn(draft);
  const words = new Set(texts.flatMap((text) => [text, ...text.split(BETWEEN_KEYS)]));
  const hashes = new Set([...words].map(hashOfWritten));
  return (key) =>
    hashes.has(hashOfWritten(key)) || (BETWEEN_KEYS.test(key) && texts.some((text) => text.includes(key)));
}

function earlierExpiry({ name, expiresAt }: Client, draft: unknown): number | undefined {
  const { data } = clientSchema.shape.expires.safeParse(valueAt(draft, ['clients', name, 'expires']));
  return data === undefined ? expiresAt : Math.min(data, expiresAt ?? Infinity);
}

/** The client's own `jwt` if the draft takes nothing from it. */
function remainingJwt({ jwt }: Client, isMentioned: (text: string) => boolean): Client['jwt'] {
  if (!jwt) return undefined;
  const { secrets, keySetUrl, audience } = jwt;
  // Clients may share a key set, and then only the audience shows that one of them was removed.
  const mentions = (text: string | undefined) => text === undefined || isMentioned(text);
  if (secrets.every(isMentioned) && mentions(keySetUrl) && mentions(audience)) return jwt;
  return { ...jwt, keySetUrl: undefined, secrets: mentions(audience) ? secrets.filter(isMentioned) : [] };
}

function longerBlockList({ name, blocked }: Client, draft: unknown): Client['blocked'] {
  const added = textsIn(valueAt(draft, ['clients', name, 'blocked'])).filter((user) => !blocked?.has(user));
  return added.length > 0 ? new Set([...(blocked ?? []), ...added]) : blocked;
}

/**
 * The running config, less the access that a refused one takes away, and the names of those who lost some.
 * `draft` is what could be read of the refused config, with its variables filled in.
 */
export function revoke(config: Config, draft: unknown): { config: Config; revoked: string[] } {
  const isMentioned = mentionsIn(draft);
  const revoked: string[] = [];
  const clients = config.clients.map((client) => {
    const keys = client.keys.filter(isMentioned);
    const expiresAt = earlierExpiry(client, draft);
    const jwt = remainingJwt(client, isMentioned);
    const blocked = longerBlockList(client, draft);
    const keepsKeys = keys.length === client.keys.length && expiresAt === client.expiresAt;
    if (keepsKeys && jwt === client.jwt && blocked === client.blocked) return client;
    revoked.push(client.name);
    return { ...client, keys, expiresAt, jwt, blocked };
  });
  const losesAdmin = config.adminKey !== undefined && !isMentioned(config.adminKey);
  if (losesAdmin) revoked.push('admin_key');
  // With no admin key at all the status page could be open to everyone, so it gets one that nobody has.
  return { config: { ...config, clients, adminKey: losesAdmin ? randomUUID() : config.adminKey }, revoked };
}
