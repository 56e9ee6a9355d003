import { rootCertificates } from 'node:tls';
import { Client, type Dispatcher, EnvHttpProxyAgent, Pool } from 'undici';
import type { Provider } from '../core/index.js';

const IDLE_SOCKET_MS = 30_000;
// Attempts time their own connecting. This only frees a socket that they have given up on.
const ABANDONED_CONNECT_MS = 60_000;
// Below this size, a body is not worth the trouble of letting go of early.
const LARGE_BODY = 16 * 1024;

export type Environment = Readonly<Record<string, string | undefined>>;

export interface Dispatch extends Dispatcher.DispatchOptions {
  /** Set once the request has been given a socket that served another before. */
  reused: boolean;
}

class ReuseNotingClient extends Client {
  override dispatch(options: Dispatch, handler: Dispatcher.DispatchHandler): boolean {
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

  constructor(private readonly env: Environment) {}

  pool(provider: Provider): Dispatcher {
    let pool = this.byProvider.get(provider);
    if (!pool) {
      pool = this.open(provider, true);
      this.byProvider.set(provider, pool);
    }
    return pool;
  }

  /** Never reuses a socket. Where one pooled socket was dead, its neighbours may be too. */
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
    const options = {
      pipelining: keepsAlive ? 1 : 0,
      keepAliveTimeout: IDLE_SOCKET_MS,
      keepAliveMaxTimeout: IDLE_SOCKET_MS,
      // undici's timers are coarse, and do not run while a request is queued.
      headersTimeout: 0,
      bodyTimeout: 0,
      connect: { timeout: ABANDONED_CONNECT_MS, ...(ca && { ca: [...rootCertificates, ca] }) },
    };
    const variable = (name: string) => this.env[name] ?? this.env[name.toUpperCase()] ?? '';
    const proxies = { httpProxy: variable('http_proxy'), httpsProxy: variable('https_proxy') };
    const pool =
      proxies.httpProxy || proxies.httpsProxy
        ? new EnvHttpProxyAgent({ ...options, ...proxies, noProxy: variable('no_proxy'), factory: poolFor })
        : poolFor(origin, options);
    this.byOrigin.set(name, pool);
    return pool;
  }
}

export function post(
  origin: string,
  path: string,
  headers: Record<string, string>,
  body: Buffer | Buffer[],
): Dispatch {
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
    body: emptying(parts) as unknown as Dispatch['body'],
    reused: false,
  };
}

function* emptying(parts: Buffer[]): Generator<Buffer> {
  while (parts.length > 0) yield parts.shift() as Buffer;
}
