import { loginIn, withoutLogin, withoutLoginBetas } from '../../providers/logins.js';
import type { Call, HeaderMap, Route } from '../core/index.js';
import type { Access } from './access.js';

/**
 * Parts a request's login from its other headers, on a route that sends it on. From here it exists only inside the
 * call's `callersKey`, so whatever reads or forwards the call's headers cannot give it away.
 */
export function takeLogin(
  headers: HeaderMap,
  route: Route,
  access: Access,
): Pick<Call, 'headers' | 'callersKey'> {
  if (!route.targets.some(({ provider }) => provider.usesCallersKey))
    return { headers: withoutLoginBetas(headers), callersKey: undefined };
  return {
    headers: withoutLogin(headers),
    callersKey: loginIn(headers, (secret) => access.isProxysKey(secret, headers)),
  };
}
