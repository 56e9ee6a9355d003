import type { IncomingHttpHeaders } from 'node:http';
import { type Config, type ErrorResponse, keyIn } from '../../core/index.js';
import { isOwnOrigin, isSameKey } from '../../http/access.js';

const NO_ADMIN_KEY: ErrorResponse = {
  status: 401,
  code: 'admin_key_not_set',
  message: 'This proxy has client keys, so its status needs a key of its own. Set `admin_key` in the config.',
};
const BAD_ADMIN_KEY: ErrorResponse = {
  status: 401,
  code: 'invalid_admin_key',
  message: "The status needs this proxy's `admin_key`, as `Authorization: Bearer`. A client key does not do.",
};
const OTHER_SITE: ErrorResponse = {
  status: 403,
  code: 'forbidden_origin',
  message:
    'Only the status page itself, or a program that is no browser, may do this. A reverse proxy must pass on `Host`, or serve the page over HTTPS.',
};

const POLICY = [
  "default-src 'none'",
  "script-src 'self'",
  "style-src 'self'",
  "img-src 'self'",
  "connect-src 'self'",
  "base-uri 'none'",
  "form-action 'none'",
  "frame-ancestors 'none'",
  "require-trusted-types-for 'script'",
];

/** The headers of every reply of the status page. `undefined` removes one that `cors` set. */
export const HEADERS = {
  'content-security-policy': POLICY.join('; '),
  'x-frame-options': 'DENY',
  'x-content-type-options': 'nosniff',
  'referrer-policy': 'same-origin',
  'cache-control': 'no-store',
  'access-control-allow-origin': undefined,
  'access-control-expose-headers': undefined,
};

export function checkAdmin(
  { adminKey, clients }: Config,
  headers: IncomingHttpHeaders,
): ErrorResponse | undefined {
  if (adminKey === undefined) return clients.length > 0 ? NO_ADMIN_KEY : undefined;
  return isSameKey(keyIn(headers), adminKey) ? undefined : BAD_ADMIN_KEY;
}

/**
 * Refuses a POST from another site. The browser's `Sec-Fetch-Site` is trusted before `Origin`, since a
 * reverse proxy may rewrite the `Host` that `Origin` is compared with.
 */
export function checkOwnSite({
  origin,
  host,
  'sec-fetch-site': site,
}: IncomingHttpHeaders): ErrorResponse | undefined {
  const isOwn = site ? site === 'same-origin' : origin === undefined || isOwnOrigin(origin, host);
  return isOwn ? undefined : OTHER_SITE;
}
