import cluster from 'node:cluster';
import { once } from 'node:events';
import { type AddressInfo, createServer } from 'node:net';
import { fileURLToPath } from 'node:url';
import type { Logger } from 'pino';
import { ConfigError, type ConfigSource } from '../config/index.js';
import { flushLog } from '../features/log/logger.js';
import type { Address, ConfigSummary, Service } from '../service.js';
import { clockOrigin } from '../transport/clock.js';
import type { Channel } from './channel.js';
import { type ConfigFiles, readConfigFiles } from './config-files.js';
import { Hub } from './hub.js';
import type { Launch, PrimaryMethods, WorkerMethods } from './protocol.js';
import { Slot } from './slot.js';

const MAX_CRASHES = 5;
const MAX_REFUSED_KEPT = 20;

type Listening = Awaited<ReturnType<Service['listen']>>;

interface Options {
  readonly workers: number;
  readonly source: ConfigSource;
  readonly allowAnonymous: boolean | undefined;
  readonly log: Logger;
  readonly nodeFlags: readonly string[];
}

/** Runs workers on one port, and passes reloads and the drain on to them. It serves no request itself. */
export class Primary implements Service {
  private readonly slots: Slot[];
  private readonly hub: Hub;
  private address!: Address;
  private files!: ConfigFiles;
  private refused: Launch['refused'] = [];
  /** Starts and reloads take turns, so that no worker misses a reload. */
  private changes: Promise<unknown> = Promise.resolve();
  /** Set until all the workers have listened for the first time. */
  private startup: { resolve(listening: Listening): void; reject(error: Error): void } | undefined;

  constructor(private readonly options: Options) {
    this.slots = Array.from({ length: options.workers }, (_, at) => new Slot(at + 1, options.log, this));
    this.hub = new Hub(this.slots);
    cluster.setupPrimary({
      exec: fileURLToPath(new URL('worker.js', import.meta.url)),
      execArgv: [...process.execArgv, ...options.nodeFlags],
      args: [],
      serialization: 'advanced',
      stdio: ['ignore', 'pipe', 'inherit', 'ipc'],
    });
  }

  /** Rejects if any of the first workers cannot start. */
  async listen({ port, host }: Address): Promise<Listening> {
    await this.inTurn(async () => {
      this.address = { host, port: port || (await freePort(host)) };
      this.files = await readConfigFiles(this.options.source);
    });
    try {
      return await new Promise((resolve, reject) => {
        this.startup = { resolve, reject };
        for (const slot of this.slots) slot.fork();
      });
    } catch (error) {
      await this.close();
      throw error;
    } finally {
      this.startup = undefined;
    }
  }

  reload(): Promise<ConfigSummary> {
    return this.inTurn(async () => {
      const files = await readConfigFiles(this.options.source);
      const results = await Promise.allSettled(
        this.slots.flatMap(({ channel }) => channel?.ask('reload', files) ?? []),
      );
      const accepted = results.find((result) => result.status === 'fulfilled');
      const errors = results.flatMap((result): Error[] =>
        result.status === 'rejected' ? [result.reason] : [],
      );
      if (!accepted) {
        const refusal = errors.find((error) => error instanceof ConfigError);
        const error = refusal ?? errors[0] ?? new Error('No worker is running.');
        this.refused = [...this.refused, { files, cause: error.message }].slice(-MAX_REFUSED_KEPT);
        throw error;
      }
      this.files = files;
      this.refused = [];
      for (const { message } of errors)
        this.options.log.error({ cause: message }, 'a worker did not take the config that the others took');
      return accepted.value;
    });
  }

  async inFlight(): Promise<number> {
    return ((await this.hub.poll('in flight')) as number[]).reduce((sum, count) => sum + count, 0);
  }

  async close(): Promise<void> {
    await Promise.all(this.slots.map((slot) => slot.stop()));
  }

  methodsFor(slot: Slot, channel: () => Channel<WorkerMethods>): PrimaryMethods {
    return {
      ...this.hub.methodsFor(slot),
      hello: () => void this.inTurn(async () => void this.start(slot, channel())),
    };
  }

  workerEnded(slot: Slot): void {
    this.startup?.reject(new ConfigError(`Worker ${slot.number} ended as it started.`));
    if (this.slots.every(({ crashes, isListening }) => crashes >= MAX_CRASHES && !isListening))
      void this.giveUp();
  }

  private async start(slot: Slot, channel: Channel<WorkerMethods>): Promise<void> {
    // A worker may have ended while it waited for its turn.
    if (!channel.isConnected) return;
    const { address, files, refused } = this;
    const { log, allowAnonymous } = this.options;
    const { number, pid } = slot;
    const settings = { address, allowAnonymous, logLevel: log.level, clockOrigin: clockOrigin() };
    slot.channel = channel;
    try {
      const listening = await channel.ask('start', { ...settings, number, files, refused });
      slot.isListening = true;
      log.info({ worker: number, pid }, 'worker started');
      if (this.slots.every(({ isListening }) => isListening)) this.startup?.resolve(listening);
    } catch (error) {
      if (!channel.isConnected) return;
      if (this.startup) return this.startup.reject(error as Error);
      log.error({ worker: number, pid, cause: (error as Error).message }, 'worker could not start');
      slot.kill();
    }
  }

  /** Whatever supervises the proxy can then see that it is down. */
  private async giveUp(): Promise<void> {
    this.options.log.error({ crashes: MAX_CRASHES }, 'every worker keeps ending, so the proxy stops');
    await this.close();
    await flushLog();
    process.exit(1);
  }

  private inTurn<T>(change: () => Promise<T>): Promise<T> {
    const done = this.changes.then(change);
    this.changes = done.catch(() => {});
    return done;
  }
}

/** The port is chosen here, because the cluster would choose another whenever all its workers had ended. */
async function freePort(host: string): Promise<number> {
  const server = createServer().listen(0, host);
  await once(server, 'listening').catch(({ message }) => {
    throw new ConfigError(`Cannot listen on ${host}. ${message}`);
  });
  const { port } = server.address() as AddressInfo;
  await once(server.close(), 'close');
  return port;
}
