import type { Client } from './client.js';
import type { Provider } from './provider.js';
import type { Route } from './route.js';

interface RedisNode {
  readonly host: string;
  readonly port: number;
}

export interface RedisSettings {
  /** With `sentinel` or `cluster` its host is unused, and it gives only TLS, the credentials and the database. */
  readonly url: string;
  readonly prefix: string;
  readonly sentinel?: {
    readonly name: string;
    readonly nodes: readonly RedisNode[];
    readonly username?: string;
    readonly password?: string;
  };
  readonly cluster?: readonly RedisNode[];
}

/** Sizes are in bytes. */
export interface Limits {
  readonly maxBody: number;
  readonly maxInFlight: number;
  /** Requests and replies held in memory, across all calls. */
  readonly maxBuffered: number;
  readonly maxReply: number;
  readonly maxErrorBody: number;
  readonly maxEvent: number;
  /** A stream's bytes before its commit. */
  readonly maxHeld: number;
  /** Requests waiting on one provider's limits. */
  readonly maxQueue: number;
  readonly maxCache: number;
  /** How long a caller may take to send its body, and may leave a reply unread. */
  readonly bodyTimeoutMs: number;
  readonly readTimeoutMs: number;
}

export interface RecorderSettings {
  readonly path: string;
  readonly record: 'all' | 'failures';
  readonly maxSize: number;
  readonly maxFiles: number;
}

/** A config with every default filled in and every name and path resolved. */
export interface Config {
  /** Equal on replicas whose configs, with their variables filled in, are equal. */
  readonly hash: string;
  readonly providers: ReadonlyMap<string, Provider>;
  /** By name; `*` takes the names that match no other. */
  readonly routes: ReadonlyMap<string, Route>;
  /** By provider: the route that serves `provider/model`, whose one target is `provider/*`. */
  readonly directRoutes: ReadonlyMap<string, Route>;
  readonly clients: readonly Client[];
  /** The config has a `clients` section. An empty one lets no one in. */
  readonly requiresKey: boolean;
  readonly adminKey: string | undefined;
  /** The origins that may call from a browser; `*` is any. */
  readonly cors: readonly string[];
  readonly passthrough: Provider | undefined;
  /** The URLs of webhooks. They are secrets. */
  readonly notify: readonly string[];
  readonly drainMs: number;
  readonly limits: Limits;
  readonly ledger: { readonly path: string; readonly keepDays: number } | undefined;
  readonly redis: RedisSettings | undefined;
  readonly recorder: RecorderSettings | undefined;
}

export function allRoutes({ routes, directRoutes }: Config): Route[] {
  return [...routes.values(), ...directRoutes.values()];
}

/** Whether there are callers who must not see what each other's requests left at a provider. */
export const hasSeveralTenants = ({ clients }: Config): boolean =>
  clients.length > 1 || clients[0]?.jwt !== undefined;
