import { Client, type Dispatcher, EnvHttpProxyAgent, Pool } from 'undici';
import type { HttpRequest, Provider } from '../core/index.js';
import { type Environment, proxiesIn, usualRoots } from './environment.js';

const IDLE_SOCKET_MS = 30_000;
// An attempt has its own connect timeout. This one only frees a socket that its attempt has given up on.
const ABANDONED_CONNECT_MS = 60_000;
// A smaller body takes too little memory to be worth freeing before its reply ends.
const LARGE_BODY = 16 * 1024;

export type { Environment };

export interface DispatchOptions extends Dispatcher.DispatchOptions {
  /** The pool sets this when it gives the request a socket that has been used before. */
  reused: boolean;
}

class ReuseNotingClient extends Client {
  override dispatch(options: DispatchOptions, handler: Dispatcher.DispatchHandler): boolean {
    options.reused = this.stats.connected;
    return super.dispatch(options, handler);
  }
}

function poolFor(origin: string | URL, options: object): Pool {
  return new Pool(origin, { ...options, factory: (url, options) => new ReuseNotingClient(url, options) });
}

/** The connections to providers: a pool for each origin. */
export class Transport {
  private readonly byOrigin = new Map<string, Dispatcher>();
  private readonly byProvider = new WeakMap<Provider, Dispatcher>();
  private readonly proxies: ReturnType<typeof proxiesIn>;

  constructor(private readonly env: Environment) {
    this.proxies = proxiesIn(env);
  }

  pool(provider: Provider): Dispatcher {
    let pool = this.byProvider.get(provider);
    if (!pool) {
      pool = this.open(provider, true);
      this.byProvider.set(provider, pool);
    }
    return pool;
  }

  /** A pool that never reuses a socket. When one pooled socket was dead, the others may be dead too. */
  freshPool(provider: Provider): Dispatcher {
    return this.open(provider, false);
  }

  async close(): Promise<void> {
    await Promise.all([...this.byOrigin.values()].map((pool) => pool.destroy()));
  }

  private open({ origin, ca }: Provider, keepsAlive: boolean): Dispatcher {
    const name = `${origin} ${keepsAlive} ${ca}`;
    const known = this.byOrigin.get(name);
    if (known) return known;
    const timing = {
      pipelining: keepsAlive ? 1 : 0,
      keepAliveTimeout: IDLE_SOCKET_MS,
      keepAliveMaxTimeout: IDLE_SOCKET_MS,
      // undici's timers are coarse, and do not run while a request is queued.
      headersTimeout: 0,
      bodyTimeout: 0,
    };
    // undici passes no options on to the pool of a proxy that it does not tunnel through.
    const factory = (url: string | URL, options: object) => poolFor(url, { ...options, ...timing });
    const connect = { timeout: ABANDONED_CONNECT_MS, ...(ca && { ca: [...usualRoots(this.env), ca] }) };
    const { proxies } = this;
    const pool =
      proxies.httpProxy || proxies.httpsProxy
        ? // Proxies commonly allow tunnels only to port 443.
          new EnvHttpProxyAgent({ ...proxies, connect, factory, proxyTunnel: false })
        : factory(origin, { connect });
    this.byOrigin.set(name, pool);
    return pool;
  }
}

/** What undici needs to send a request. */
export function dispatchOptions(origin: string, request: HttpRequest): DispatchOptions {
  const { method, path, headers, body, upload } = request;
  if (method)
    return { origin, path, method, headers, body: upload?.() as DispatchOptions['body'], reused: false };
  const isSmall = Buffer.isBuffer(body) && body.length < LARGE_BODY;
  if (isSmall) return { origin, path, method: 'POST', headers, body, reused: false };
  // undici keeps a Buffer until the reply ends, which for a stream can be minutes. An iterator lets it go.
  const parts = Buffer.isBuffer(body) ? [body] : body;
  headers['content-length'] = String(parts.reduce((sum, part) => sum + part.length, 0));
  return {
    origin,
    path,
    method: 'POST',
    headers,
    body: emptying(parts) as unknown as DispatchOptions['body'],
    reused: false,
  };
}

function* emptying(parts: Buffer[]): Generator<Buffer> {
  while (parts.length > 0) yield parts.shift() as Buffer;
}
