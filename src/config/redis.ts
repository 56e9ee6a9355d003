import { z } from 'zod';
import type { RedisSettings } from '../core/index.js';
import type { Scope } from './providers.js';
import { count, listOf, mapping, refuse, text, urlOf } from './values.js';

const redisUrl = z.string().refine((written) => /^rediss?:$/.test(urlOf(written)?.protocol ?? ''), {
  error:
    'not a Redis URL. Write "redis://host:6379", or "rediss://" for TLS, and percent-encode any password.',
});

function nodes(usualPort: number) {
  const node = z.string().transform((written, context) => {
    const url = /[/@?#]/.test(written) ? undefined : urlOf(`redis://${written}`);
    if (!url?.hostname) return refuse(context, `not a host and port, such as "10.0.0.1:${usualPort}".`);
    return { host: url.hostname.replace(/^\[|\]$/g, ''), port: Number(url.port || usualPort) };
  });
  return listOf(node).refine((list) => list.length > 0, 'names no server. List at least one.');
}

const settings = mapping({
  url: redisUrl.describe('The URL of a single server.'),
  sentinel: mapping({
    name: text.describe('The name under which the sentinels monitor the primary.'),
    nodes: nodes(26379).describe('The sentinels, each as host:port.'),
    username: text.describe("The sentinels' own user.").optional(),
    password: text.optional().describe("The sentinels' own password."),
  }).describe('Finds the primary through Redis Sentinel.'),
  cluster: nodes(6379).describe('Some nodes of a Redis Cluster, each as host:port.'),
  username: text.describe('The user name, in place of any in the URL.'),
  password: text.describe('The password, in place of any in the URL.'),
  db: count.min(0).describe("The database's number, in place of any in the URL."),
  tls: z.boolean().describe('Whether to connect over TLS, as `rediss://` in a URL does.'),
  prefix: text.describe('The prefix of every key that the proxy writes in Redis. Default: understudy.'),
}).partial();

export const redis = z.union([redisUrl, settings]);

export function resolveRedis(written: z.output<typeof redis>, { report }: Scope): RedisSettings | undefined {
  const spec = typeof written === 'string' ? { url: written } : written;
  const { sentinel, cluster, prefix = 'understudy' } = spec;
  if ([spec.url, sentinel, cluster].filter(Boolean).length !== 1)
    return void report(['redis'], 'needs exactly one of `url`, `sentinel` and `cluster`.');
  if (cluster && spec.db) report(['redis', 'db'], 'a cluster has only database 0. Use `prefix` instead.');
  if (cluster && /^[^{]*\{\}|^\}/.test(prefix))
    report(['redis', 'prefix'], 'makes an empty hash tag, which a cluster ignores. Remove the braces.');

  const url = new URL(spec.url ?? `redis://${sentinel ? 'sentinel' : 'cluster'}`);
  if (spec.tls) url.protocol = 'rediss:';
  if (spec.username) url.username = encodeURIComponent(spec.username);
  if (spec.password) url.password = encodeURIComponent(spec.password);
  if (spec.db !== undefined) url.pathname = `/${spec.db}`;
  return { url: url.href, prefix, sentinel, cluster };
}
