import { hash, timingSafeEqual } from 'node:crypto';
import type { IncomingHttpHeaders } from 'node:http';
import { ANONYMOUS, type Client, type Config, type ErrorResponse, headerOf } from '../core/index.js';

const LOOPBACK = /^(?:(?:[\w-]+\.)*localhost\.?|127(?:\.\d{1,3}){3}|\[::1\])(?::\d+)?$/i;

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

export const isLoopback = (host: string): boolean => host === '::1' || LOOPBACK.test(host);

// Through hex, the bytes land in Node's shared pool, which costs far less than a buffer of their own.
const hashOf = (key: string) => Buffer.from(hash('sha256', key), 'hex');

/** Compares in constant time, whatever the lengths. */
export const isSameKey = (given: string, key: string): boolean => timingSafeEqual(hashOf(given), hashOf(key));

export function isOwnOrigin(origin: string, host: string | undefined): boolean {
  return origin === `http://${host}` || origin === `https://${host}`;
}

export function keyIn(headers: IncomingHttpHeaders): string {
  const bearer = headers.authorization?.replace(/^bearer\s+/i, '');
  return bearer ?? headerOf(headers, 'x-api-key') ?? headerOf(headers, 'api-key') ?? '';
}

/** Who may call. */
export class Access {
  private readonly clients: { client: Client; keyHash: Buffer }[];

  constructor(
    private readonly config: Config,
    private readonly allowsAnyHost: boolean,
  ) {
    this.clients = config.clients.map((client) => ({ client, keyHash: hashOf(client.key) }));
  }

  identify(headers: IncomingHttpHeaders): Client | ErrorResponse {
    if (this.clients.length === 0) return this.checkSite(headers) ?? ANONYMOUS;
    const given = hashOf(keyIn(headers));
    let found: Client | undefined;
    for (const { client, keyHash } of this.clients) if (timingSafeEqual(given, keyHash)) found = client;
    return found ?? BAD_KEY;
  }

  /** Where no key is asked for, a web page must not be able to call, directly or by rebinding its name. */
  checkSite({ origin, host = '' }: IncomingHttpHeaders): ErrorResponse | undefined {
    if (this.clients.length > 0) return undefined;
    if (!this.allowsAnyHost && !LOOPBACK.test(host)) return FOREIGN_HOST;
    const isAllowed = origin === undefined || isOwnOrigin(origin, host) || this.allowsOrigin(origin);
    return isAllowed ? undefined : FOREIGN_ORIGIN;
  }

  allowsOrigin(origin: string): boolean {
    return this.config.cors.includes(origin) || this.config.cors.includes('*');
  }
}
