import { ConfigError, type ConfigSource, loadConfig, loadDraft } from './config/index.js';
import type { Config } from './core/index.js';
import { type HostOptions, ProxyHost } from './proxy.js';

export interface Address {
  readonly port: number;
  readonly host: string;
}

/** What the log says of a config that has come into use. */
export interface ConfigSummary {
  readonly config_hash: string;
  readonly routes: Record<string, string[]>;
}

/** What `serve` runs: one process, or a primary and its workers. */
export interface Service {
  listen(address: Address): Promise<ConfigSummary & { url: string }>;
  /** Reads the config again. Rejects if it is refused. */
  reload(): Promise<ConfigSummary>;
  inFlight(): Promise<number>;
  close(): Promise<void>;
}

/** A proxy in this process, whose config comes from files. */
export class LocalService implements Service {
  private constructor(
    readonly proxy: ProxyHost,
    private readonly source: ConfigSource,
  ) {}

  static async start(source: ConfigSource, options: Omit<HostOptions, 'env'>): Promise<LocalService> {
    const { config, env } = await loadConfig(source);
    return new LocalService(await ProxyHost.start(config, { ...options, env }), source);
  }

  async listen({ port, host }: Address) {
    const url = await this.proxy.listen(port, host).catch(({ code, message }) => {
      const hint =
        code === 'EADDRINUSE' ? 'Something else has that port: choose another with --port.' : message;
      throw new ConfigError(code ? `Cannot listen on ${host}:${port}. ${hint}` : message);
    });
    return { url, ...summaryOf(this.proxy.config) };
  }

  async reload(source = this.source): Promise<ConfigSummary> {
    await this.proxy.reload(
      async () => (await loadConfig(source)).config,
      () => loadDraft(source),
    );
    return summaryOf(this.proxy.config);
  }

  async inFlight(): Promise<number> {
    return this.proxy.inFlight;
  }

  close(): Promise<void> {
    return this.proxy.close();
  }
}

function summaryOf({ hash, routes, providers }: Config): ConfigSummary {
  const named = [...routes.values()].map(({ name, targets }) => [name, targets.map(({ id }) => id)]);
  const chains = named.length > 0 ? named : [...providers.keys()].map((name) => [`${name}/*`, [`${name}/*`]]);
  return { config_hash: hash, routes: Object.fromEntries(chains) };
}
