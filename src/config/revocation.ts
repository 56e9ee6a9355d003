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
  const hashes = new Set(texts.flatMap((text) => [text, ...text.split(BETWEEN_KEYS)]).map(hashOfWritten));
  return (key) =>
    hashes.has(hashOfWritten(key)) || (BETWEEN_KEYS.test(key) && texts.some((text) => text.includes(key)));
}

function earlierExpiry({ name, expiresAt }: Client, draft: unknown): number | undefined {
  const { data } = clientSchema.safeParse({ expires: valueAt(draft, ['clients', name, 'expires']) });
  return data?.expires === undefined ? expiresAt : Math.min(data.expires, expiresAt ?? Infinity);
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
    if (keys.length === client.keys.length && expiresAt === client.expiresAt) return client;
    revoked.push(client.name);
    return { ...client, keys, expiresAt };
  });
  const losesAdmin = config.adminKey !== undefined && !isMentioned(config.adminKey);
  if (losesAdmin) revoked.push('admin_key');
  // With no admin key at all the status page could be open to everyone, so it gets one that nobody has.
  return { config: { ...config, clients, adminKey: losesAdmin ? randomUUID() : config.adminKey }, revoked };
}
