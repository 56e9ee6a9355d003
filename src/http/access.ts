import type { IncomingHttpHeaders } from 'node:http';
import {
  ANONYMOUS,
  type Client,
  type Config,
  type ErrorResponse,
  type HeaderMap,
  hashOfKey,
  hashOfWritten,
  headerOf,
} from '../core/index.js';
import { monotonicNow, wallTime } from '../transport/clock.js';

const LOOPBACK = /^(?:(?:[\w-]+\.)*localhost\.?|127(?:\.\d{1,3}){3}|\[::1\])(?::\d+)?$/i;

/** The proxy's own key comes here when the usual headers hold the caller's credential for a provider. */
const KEY_HEADER = 'x-understudy-key';

const BAD_KEY: ErrorResponse = {
  status: 401,
  code: 'invalid_api_key',
  message: "The API key is missing, or is not one of this proxy's client keys.",
};
const FOREIGN_ORIGIN: ErrorResponse = {
  status: 403,
  code: 'forbidden_origin',
  message: 'Web pages from this origin may not use the proxy. List it under `cors` to allow it.',
};
const FOREIGN_HOST: ErrorResponse = {
  status: 403,
  code: 'forbidden_host',
  message:
    'With no client keys, the proxy answers only to a loopback host name. Set `clients`, or pass --allow-anonymous.',
};

const expiredKey = (client: string, at: number): ErrorResponse => ({
  status: 401,
  code: 'expired_api_key',
  message: `The API key of the client "${client}" expired at ${new Date(at).toISOString()}. Ask whoever runs this proxy to renew it.`,
});

export const isLoopback = (host: string): boolean => host === '::1' || LOOPBACK.test(host);

// Only hashes are compared or looked up, so the time that it takes tells nothing of a key.
/** `written` is from the config: a key, or its hash. */
export const isSameKey = (given: string, written: string): boolean =>
  hashOfKey(given) === hashOfWritten(written);

export function isOwnOrigin(origin: string, host: string | undefined): boolean {
  return origin === `http://${host}` || origin === `https://${host}`;
}

/** Who may call. */
export class Access {
  private readonly byKeyHash: ReadonlyMap<string, Client>;

  constructor(
    private readonly config: Config,
    private readonly allowsAnyHost: boolean,
    private readonly clock = monotonicNow,
  ) {
    this.byKeyHash = new Map(
      config.clients.flatMap((client) => client.keys.map((key) => [hashOfWritten(key), client])),
    );
  }

  identify(headers: IncomingHttpHeaders, key: string): Client | ErrorResponse {
    if (!this.config.requiresKey) return this.checkSite(headers) ?? ANONYMOUS;
    const client = this.byKeyHash.get(hashOfKey(headerOf(headers, KEY_HEADER) || key));
    if (client?.expiresAt === undefined) return client ?? BAD_KEY;
    return wallTime(this.clock()) < client.expiresAt ? client : expiredKey(client.name, client.expiresAt);
  }

  /** Whether a secret in a request's usual headers is meant for the proxy, and so must not go upstream. */
  isProxysKey(secret: string, headers: HeaderMap): boolean {
    const { requiresKey, adminKey } = this.config;
    const apart = headerOf(headers, KEY_HEADER);
    if (requiresKey && (!apart || secret === apart)) return true;
    return this.byKeyHash.has(hashOfKey(secret)) || (adminKey !== undefined && isSameKey(secret, adminKey));
  }

  /** Where no key is asked for, a web page must not be able to call, directly or by rebinding its name. */
  checkSite({ origin, host = '' }: IncomingHttpHeaders): ErrorResponse | undefined {
    if (this.config.requiresKey) return undefined;
    if (!this.allowsAnyHost && !LOOPBACK.test(host)) return FOREIGN_HOST;
    const isAllowed = origin === undefined || isOwnOrigin(origin, host) || this.allowsOrigin(origin);
    return isAllowed ? undefined : FOREIGN_ORIGIN;
  }

  allowsOrigin(origin: string): boolean {
    return this.config.cors.includes(origin) || this.config.cors.includes('*');
  }
}
