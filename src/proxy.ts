import { once } from 'node:events';
import type { Server } from 'node:http';
import type { AddressInfo } from 'node:net';
import type { Logger } from 'pino';
import { Registry } from 'prom-client';
import { ConfigError } from './config/index.js';
import { checkPackages } from './config/packages.js';
import { revoke } from './config/revocation.js';
import type { Client, Config, EndpointName, Progress, Route } from './core/index.js';
import { Memory } from './core/memory.js';
import { serve } from './engine/loop.js';
import { type Observer, Observers } from './engine/observer.js';
import type { Serve } from './engine/sink.js';
import type { BudgetStanding, Feature, FeatureHost, LimitStanding, Panel } from './features/feature.js';
import type { Fleet } from './features/fleet/index.js';
import { Health } from './features/health/index.js';
import { FEATURES, type FeatureEntry } from './features/index.js';
import { createLogger } from './features/log/logger.js';
import type { Cost } from './features/request-cost.js';
import type { RequestHistory } from './features/request-history.js';
import type { Workers } from './features/workers.js';
import { Access, isLoopback } from './http/access.js';
import { createApp } from './http/app.js';
import { fetchFrom } from './http/fetch.js';
import { RequestHandler } from './http/request-handler.js';
import { applyLimits, createHttpServer, drain } from './http/server.js';
import { type ConfigSnapshot, loadEngine } from './http/snapshot.js';
import type { ProxyOptions } from './options.js';
import { State } from './state/state.js';
import { newBatch } from './transport/batch.js';
import { monotonicNow } from './transport/clock.js';
import { Credentials } from './transport/credentials.js';
import { type Environment, Transport } from './transport/transport.js';

export interface HostOptions extends Omit<ProxyOptions, 'observer'> {
  /** It is handed the engine's own records, which hold keys and prompts. */
  observer?: Observer;
  /** Set in a worker of `serve --workers`. */
  cluster?: Cluster;
}

export interface Cluster extends Workers {
  /** Throws a `ConfigError` if several workers cannot honour this config. */
  check(config: Config): void;
  /** Stands in for Redis among the workers. */
  fleet(): Fleet;
}

const NEEDS_KEYS =
  'Anyone who can reach that address could spend your keys. Add `clients` to the config, or pass --allow-anonymous.';

const KEEPS_KEYS =
  'The new config has no `clients`, and a reload never turns authentication off. Write `clients: {}` to let no one in, or restart.';

/** Puts the parts together, and owns what outlives a config: the server, the state and the features. */
export class ProxyHost implements FeatureHost {
  readonly state: State;
  readonly health = new Health(this);
  readonly env: Environment;
  refusedReload: FeatureHost['refusedReload'];
  server!: Server;
  private readonly memory = new Memory();
  private readonly observers = new Observers();
  private readonly transport: Transport;
  private readonly features = new Map<FeatureEntry, Feature>();
  private credentials: Credentials | undefined;
  private handler!: RequestHandler;
  private isPublic = false;
  private changes: Promise<unknown> = Promise.resolve();
  private closing: Promise<void> | undefined;

  private constructor(
    public config: Config,
    private readonly options: HostOptions,
    readonly log: Logger,
    readonly clock: () => number,
    readonly registry: Registry,
    private readonly fleet: Fleet | undefined,
  ) {
    this.state = new State(clock, fleet?.coordinator);
    this.env = options.env ?? process.env;
    this.transport = new Transport(this.env);
  }

  static async start(config: Config, options: HostOptions): Promise<ProxyHost> {
    const { log = createLogger('info'), clock = monotonicNow } = options;
    const registry = new Registry();
    const fleet = config.redis
      ? (await import('./features/fleet/index.js')).createFleet(config.redis, { log, clock, registry })
      : options.cluster?.fleet();
    const proxy = new ProxyHost(config, options, log, clock, registry, fleet);
    try {
      await fleet?.join(proxy.state);
      proxy.handler = new RequestHandler(await proxy.adopt(config));
    } catch (error) {
      await fleet?.close();
      throw error;
    }
    proxy.server = createHttpServer(
      createApp(proxy.handler, proxy, [...proxy.features.values()]),
      config.limits,
    );
    return proxy;
  }

  get workers(): Workers | undefined {
    return this.options.cluster;
  }

  get inFlight(): number {
    return this.handler.open.size;
  }

  get buffered(): number {
    return this.memory.held;
  }

  get isDraining(): boolean {
    return this.handler.isDraining;
  }

  readonly serve: Serve = (call, sink) => serve(this.handler.snapshot.deps, call, sink);

  routeNamed(name: string, endpoint: EndpointName): Route | undefined {
    return this.handler.snapshot.routing.find(name, endpoint, true);
  }

  panels(): Panel[] {
    return [this.fleet, ...this.features.values()].flatMap((part) => part?.panel?.() ?? []);
  }

  budgets(): BudgetStanding[] {
    return [...this.features.values()].flatMap((feature) => feature.budgets?.() ?? []);
  }

  cost(): Cost | undefined {
    return [...this.features.values()].find((feature) => feature.cost)?.cost?.();
  }

  async limitsOf(client: Client, user: string | undefined): Promise<LimitStanding[]> {
    const parts = FEATURES.map((entry) => this.features.get(entry)?.limitsOf?.(client, user) ?? []);
    return (await Promise.all(parts)).flat();
  }

  running(): Progress[] {
    // News from another replica can come before there is a handler.
    return this.handler?.open.members().flatMap((sink) => sink.running ?? []) ?? [];
  }

  async findRequest(id: string): Promise<RequestHistory | undefined> {
    for (const feature of this.features.values()) {
      const found = await feature.findRequest?.(id);
      if (found) return found;
    }
    return undefined;
  }

  crashed(error: unknown): void {
    this.observers.crashed(error);
  }

  /** Makes a `fetch` that needs no port. Call it before `listen`. */
  createFetch(): typeof fetch {
    return fetchFrom(this.server, () => this.closing !== undefined);
  }

  async listen(port: number, host: string): Promise<string> {
    this.isPublic = !isLoopback(host);
    if (this.isUnguarded(this.config))
      throw new ConfigError(`Will not listen on ${host} with no client keys. ${NEEDS_KEYS}`);
    await once(this.server.listen({ port, host, backlog: 4096 }), 'listening');
    return `http://${host.includes(':') ? `[${host}]` : host}:${(this.server.address() as AddressInfo).port}`;
  }

  /**
   * Rejects if the new config cannot be served. The old one then stays in use, less the keys that the new one
   * has removed: `draft` gives what can be read of it.
   */
  reload(next: Config | (() => Config | Promise<Config>), draft?: () => unknown): Promise<void> {
    const attempt = this.changes.then(async () => {
      const config = typeof next === 'function' ? await next() : next;
      if (!config.requiresKey && this.config.requiresKey) throw new ConfigError(KEEPS_KEYS);
      if (this.isUnguarded(config)) throw new ConfigError(`The new config has no client keys. ${NEEDS_KEYS}`);
      for (const part of ['redis', 'ledger'] as const) {
        if (JSON.stringify(config[part]) === JSON.stringify(this.config[part])) continue;
        throw new ConfigError(`A change to \`${part}\` needs a restart.`);
      }
      this.handler.snapshot = await this.adopt(config);
      applyLimits(this.server, config.limits);
      this.refusedReload = undefined;
      for (const feature of this.features.values()) feature.reloaded?.();
    });
    const change = attempt.catch(async (error) => {
      // A file that cannot be read says nothing of its keys.
      this.revokeMissingFrom(
        await Promise.resolve()
          .then(draft)
          .catch(() => undefined),
      );
      throw error;
    });
    this.changes = change.catch((error: Error) => {
      this.refusedReload = { at: this.clock(), cause: error.message };
      for (const feature of this.features.values()) feature.reloadRefused?.();
    });
    return change;
  }

  close(): Promise<void> {
    this.closing ??= this.changes.then(async () => {
      await drain(this.server, this.handler, this.config.drainMs);
      this.credentials?.close();
      for (const feature of [...this.features.values()].reverse()) await feature.close?.();
      await this.fleet?.close();
      await this.transport.close();
    });
    return this.closing;
  }

  private revokeMissingFrom(draft: unknown): void {
    if (!draft) return;
    const { config, revoked } = revoke(this.config, draft);
    if (revoked.length === 0) return;
    this.config = config;
    this.handler.snapshot = { ...this.handler.snapshot, access: this.accessFor(config) };
    this.log.warn({ revoked }, 'the keys that the refused config removed are revoked all the same');
  }

  private accessFor(config: Config): Access {
    const [verifyToken] = [...this.features.values()].flatMap((feature) => feature.verifyToken ?? []);
    return new Access(config, this.options.allowAnonymous ?? false, this.clock, verifyToken);
  }

  private isUnguarded({ requiresKey }: Config): boolean {
    return this.isPublic && !requiresKey && !this.options.allowAnonymous;
  }

  private async adopt(config: Config): Promise<ConfigSnapshot> {
    checkPackages(config);
    this.options.cluster?.check(config);
    const credentials = await Credentials.load(config.providers.values(), this.log, this.credentials).catch(
      (error: Error) => {
        throw new ConfigError(error.message);
      },
    );
    const previous = this.config;
    try {
      for (const entry of FEATURES) await entry.check?.(config);
      this.config = config;
      await this.startFeatures();
    } catch (error) {
      this.config = previous;
      credentials.close();
      throw error;
    }
    this.credentials?.close();
    this.credentials = credentials;
    this.warnOfDrills();

    const { state, transport, memory, observers, clock } = this;
    const { deps, routing } = await loadEngine(config, {
      ...{ state, transport, memory, observers, clock },
      inBatch: newBatch(),
      random: this.options.random ?? Math.random,
      replaceKey: (provider, refused) => credentials.replace(provider, refused),
    });
    const stages = FEATURES.flatMap((entry) => this.features.get(entry) ?? []);
    const screens = stages.flatMap(({ screen }) => screen ?? []);
    const engine: Serve = (call, sink) => serve(deps, call, sink);
    return {
      deps,
      routing,
      access: this.accessFor(config),
      screen(client, endpoint) {
        for (const screen of screens) {
          const refusal = screen(client, endpoint);
          if (refusal) return refusal;
        }
        return undefined;
      },
      serve: stages.reduceRight((next, feature) => feature.stage?.(next) ?? next, engine),
    };
  }

  private async startFeatures(): Promise<void> {
    for (const entry of FEATURES) {
      if (this.features.has(entry) || !entry.isWanted(this.config, this.env)) continue;
      const feature = await entry.start(this);
      this.features.set(entry, feature);
      // The features are told first, so that an attempt has its cost when an outside observer hears of it.
      this.observers.all = [...this.features.values(), this.options].flatMap(
        ({ observer }) => observer ?? [],
      );
    }
  }

  private warnOfDrills(): void {
    for (const { name, targets } of this.config.routes.values()) {
      for (const { id, chaos } of targets) {
        if (chaos)
          this.log.warn({ route: name, target: id, chaos }, 'a drill is on: failures are being injected');
      }
    }
  }
}
