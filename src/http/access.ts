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
import type { Feature } from '../features/feature.js';
import { monotonicNow, wallTime } from '../transport/clock.js';

const LOOPBACK = /^(?:(?:[\w-]+\.)*localhost\.?|127(?:\.\d{1,3}){3}|\[::1\])(?::\d+)?$/i;

/** The proxy's own key comes here when the usual headers hold the caller's credential for a provider. */
const KEY_HEADER = 'x-understudy-key';

const SIGNED_TOKEN = /^[\w-]+\.[\w-]+\.[\w-]*$/;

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

const expiredKey = ({ name, subject }: Client, at: string): ErrorResponse => ({
  status: 401,
  code: 'expired_api_key',
  message: subject
    ? `The signed token expired at ${at}. Get a new one.`
    : `The API key of the client "${name}" expired at ${at}. Ask whoever runs this proxy to renew it.`,
});

export const isLoopback = (host: string): boolean => host === '::1' || LOOPBACK.test(host);

// Only hashes are compared or looked up, so the time that it takes tells nothing of a key.
/** `written` is from the config: a key, or its hash. */
export const isSameKey = (given: string, written: string): boolean =>
  hashOfKey(given) === hashOfWritten(written);

export function isOwnOrigin(origin: string, host: string | undefined): boolean {
  return origin === `http://${host}` || origin === `https://${host}`;
}

export function refuseBlocked({ blocked }: Client, user: string | undefined): ErrorResponse | undefined {
  if (user === undefined || !blocked?.has(user)) return undefined;
  return { status: 403, code: 'user_blocked', message: 'This end user is blocked.', final: true };
}

/** Who sent a request, or why it is refused. */
export type Identity = Client | ErrorResponse;

/** Who may call. */
export class Access {
  private readonly byKeyHash: ReadonlyMap<string, Client>;

  constructor(
    private readonly config: Config,
    private readonly allowsAnyHost: boolean,
    private readonly clock = monotonicNow,
    private readonly verifyToken?: Feature['verifyToken'],
  ) {
    this.byKeyHash = new Map(
      config.clients.flatMap((client) => client.keys.map((key) => [hashOfWritten(key), client])),
    );
  }

  /** The result is a promise only for a signed token that has not been checked lately. */
  identify(headers: IncomingHttpHeaders, usualKey: string): Identity | Promise<Identity> {
    if (!this.config.requiresKey) return this.checkSite(headers) ?? ANONYMOUS;
    const key = headerOf(headers, KEY_HEADER) || usualKey;
    const client = this.byKeyHash.get(hashOfKey(key));
    if (client) return this.ifAllowedNow(client);
    if (!this.verifyToken || !SIGNED_TOKEN.test(key)) return BAD_KEY;
    const found = this.verifyToken(key, this.config);
    return found instanceof Promise
      ? found.then((late) => this.ifAllowedNow(late))
      : this.ifAllowedNow(found);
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

  private ifAllowedNow(client: Identity): Identity {
    if ('status' in client) return client;
    const { expiresAt, subject } = client;
    if (expiresAt !== undefined && wallTime(this.clock()) >= expiresAt)
      return expiredKey(client, new Date(expiresAt).toISOString());
    return refuseBlocked(client, subject?.user) ?? client;
  }
}
