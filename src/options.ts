import type { Logger } from 'pino';
import type { Observer } from './features/observer/types.js';

export interface ProxyOptions {
  /** By default, JSON lines on standard output. */
  log?: Logger;
  /** Serve with no client keys beyond loopback, and under any host name. */
  allowAnonymous?: boolean;
  /** For `${VAR}`, providers' usual key variables and `HTTPS_PROXY`. By default `process.env`. */
  env?: Readonly<Record<string, string | undefined>>;
  /** It is told of each request, in plain data that is safe to log. */
  observer?: Observer;
  clock?: () => number;
  random?: () => number;
}
