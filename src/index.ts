import { resolveConfig } from './config/index.js';
import type { ConfigInput } from './config/schema/index.js';
import { substitute } from './config/variables.js';
import { createLogger } from './features/log/logger.js';
import { tellObserver } from './features/observer/index.js';
import type { ProxyOptions } from './options.js';
import { ProxyHost } from './proxy.js';

// The package ships only the declarations that these exports reach, so each names a small file.
export { ConfigError } from './config/problems.js';
export type { ConfigInput } from './config/schema/index.js';
export type { GuardFunction, GuardRequest, GuardVerdict } from './core/guard.js';
export type { Outcome, Reason } from './core/outcomes.js';
export type { Attempt, Call, Observer, Report } from './features/observer/types.js';
export type { ProxyOptions } from './options.js';

export interface Proxy {
  /** Serves a request in this process, with no socket, whatever host it names. Give it to an SDK as its `fetch`. */
  readonly fetch: typeof fetch;
  /** Resolves to the proxy's address, such as `http://127.0.0.1:4000`. Port 0 takes any free port. */
  listen(address?: { port?: number; host?: string }): Promise<string>;
  /** Running requests keep the old config. Rejects if the new one is bad, and then only revokes the keys that it lacks. */
  reload(config: ConfigInput): Promise<void>;
  /** Lets running requests finish, for `drain` at most if that is set. */
  close(): Promise<void>;
}

/** Makes a proxy of a config that has the same shape as the YAML file. Rejects with a `ConfigError` if it is bad. */
export async function createProxy(config: ConfigInput, options: ProxyOptions = {}): Promise<Proxy> {
  const { env = process.env, log = createLogger('info'), observer } = options;
  const resolve = (input: ConfigInput) => resolveConfig(input, { env });
  const proxy = await ProxyHost.start(resolve(config), {
    ...options,
    log,
    observer: observer && tellObserver(observer, log),
  });
  return {
    fetch: proxy.createFetch(),
    listen: ({ port = 4000, host = '127.0.0.1' } = {}) => proxy.listen(port, host),
    reload: (next) =>
      proxy.reload(
        () => resolve(next),
        () => substitute(next, env, () => {}),
      ),
    close: () => proxy.close(),
  };
}
