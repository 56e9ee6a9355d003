import { isIP } from 'node:net';
import { Redis } from 'ioredis';

const SILENCE_MS = 5000;
const RECONNECT_MS = 250;

/** A connection that queues nothing while it is down, and never stops trying to come back. */
export function connect(url: string, onError: (error: Error) => void): Redis {
  const { protocol, hostname } = new URL(url);
  const isNamed = !isIP(hostname) && !hostname.startsWith('[');
  return new Redis(url, {
    connectionName: 'understudy',
    enableOfflineQueue: false,
    autoResendUnfulfilledCommands: false,
    autoResubscribe: false,
    maxRetriesPerRequest: 0,
    connectTimeout: SILENCE_MS,
    socketTimeout: SILENCE_MS,
    disconnectTimeout: 100,
    retryStrategy: () => RECONNECT_MS * (1 + Math.random()),
    // After a failover, the old primary's address may lead to the new one.
    reconnectOnError: ({ message }) => message.includes('READONLY'),
    // Hosted services route by SNI, which Node sends only when told to.
    ...(protocol === 'rediss:' && { tls: isNamed ? { servername: hostname } : {} }),
  }).on('error', onError);
}

/**
 * Calls `late` unless `work` settles in time, and returns `work`. A reply that arrived while this process
 * was busy is read first, so that our own delay is not blamed on Redis.
 */
export function watch<T>(work: Promise<T>, ms: number, late: () => void): Promise<T> {
  let isSettled = false;
  const timer = setTimeout(() => setImmediate(() => isSettled || late()), ms);
  return work.finally(() => {
    isSettled = true;
    clearTimeout(timer);
  });
}
