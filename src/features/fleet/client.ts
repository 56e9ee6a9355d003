import { isIP } from 'node:net';
import { unescape as percentDecode } from 'node:querystring';
import { Cluster, Redis, type RedisOptions } from 'ioredis';
import type { RedisSettings } from '../../core/index.js';

const MAX_SILENCE_MS = 5000;
const SENTINEL_TIMEOUT_MS = 1000;
const RECONNECT_MS = 250;

export type RedisClient = Redis | Cluster;

const soon = () => RECONNECT_MS * (1 + Math.random());

const EVERY_SOCKET = {
  connectionName: 'understudy',
  // The check needs INFO, which some servers lack. One that is still loading refuses the first command instead.
  enableReadyCheck: false,
  autoResendUnfulfilledCommands: false,
  autoResubscribe: false,
  maxRetriesPerRequest: 0,
  connectTimeout: MAX_SILENCE_MS,
  socketTimeout: MAX_SILENCE_MS,
  disconnectTimeout: 100,
} satisfies RedisOptions;

/** Hosted services route by SNI, which Node sends only when told to. An IP address is no server name. */
const tlsFor = (host: string) => (isIP(host) || host.startsWith('[') ? {} : { servername: host });

/** A cluster's node with its own TLS settings. ioredis connects with whatever options a node's address holds. */
const withTls = ({ host, port }: { host: string; port: number }) => ({ host, port, tls: tlsFor(host) });

function nodeAt(address: string) {
  const colon = address.lastIndexOf(':');
  return withTls({ host: address.slice(0, colon), port: Number(address.slice(colon + 1)) });
}

/** A client that queues nothing while it is down, and never stops trying to come back. */
export function createClient({ url, sentinel, cluster }: RedisSettings): RedisClient {
  const { protocol, hostname, username, password } = new URL(url);
  const tls = protocol === 'rediss:' ? {} : undefined;
  if (cluster) {
    return new Cluster(tls ? cluster.map(withTls) : [...cluster], {
      natMap: tls && nodeAt,
      enableOfflineQueue: false,
      clusterRetryStrategy: soon,
      slotsRefreshInterval: MAX_SILENCE_MS,
      // A certificate is for the name, which ioredis would otherwise replace with its address.
      dnsLookup: (name, found) => found(null, name),
      redisOptions: {
        ...EVERY_SOCKET,
        tls,
        username: percentDecode(username),
        password: percentDecode(password),
      },
    });
  }
  return new Redis(url, {
    ...EVERY_SOCKET,
    enableOfflineQueue: false,
    retryStrategy: soon,
    // After a failover, the old primary's address may lead to the new one.
    reconnectOnError: ({ message }) => message.includes('READONLY'),
    ...(tls && { tls: sentinel ? tls : tlsFor(hostname) }),
    ...(sentinel && {
      name: sentinel.name,
      sentinels: sentinel.nodes.map((node) => ({ ...node })),
      sentinelUsername: sentinel.username,
      sentinelPassword: sentinel.password,
      sentinelTLS: tls,
      enableTLSForSentinelMode: tls !== undefined,
      sentinelRetryStrategy: soon,
      sentinelCommandTimeout: SENTINEL_TIMEOUT_MS,
      failoverDetector: true,
    }),
  });
}

type Argument = string | number;

/** Teaches the client a Lua script, and returns the way to run it. */
export function script<Reply>(redis: RedisClient, name: string, lua: string) {
  redis.defineCommand(name, { lua });
  const run = Reflect.get(redis, name) as (...args: unknown[]) => Promise<Reply>;
  return (keys: string[], args: Argument[]) => run.call(redis, keys.length, keys, args);
}

/**
 * Sets `now` to Redis's time in milliseconds, with KEYS[1] as scratch. TIME would be simpler, but it is in
 * none of the ACL categories that an application is usually given.
 */
export const LUA_NOW = `
redis.call('SET', KEYS[1], '')
redis.call('PEXPIREAT', KEYS[1], '9000000000000')
local now = 9000000000000 - redis.call('PTTL', KEYS[1])
redis.call('DEL', KEYS[1])`;
