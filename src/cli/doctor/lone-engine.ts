import { checkPackages } from '../../config/packages.js';
import type { Config, Provider } from '../../core/index.js';
import { Memory } from '../../core/memory.js';
import type { EngineDeps } from '../../engine/deps.js';
import { Observers } from '../../engine/observer.js';
import { loadEngine } from '../../http/snapshot.js';
import { State } from '../../state/state.js';
import { newBatch } from '../../transport/batch.js';
import { monotonicNow as clock } from '../../transport/clock.js';
import { Credentials } from '../../transport/credentials.js';
import { type Environment, Transport } from '../../transport/transport.js';

/** A provider's keys, or why it has none. */
interface SignIn {
  readonly credentials?: Credentials;
  readonly error?: string;
}

/**
 * The real engine, for a command's own requests. It has no server and no feature, so it cannot reach a running
 * proxy, Redis, a webhook, the ledger or a trace collector.
 */
export class LoneEngine {
  private constructor(
    private readonly deps: EngineDeps,
    private readonly transport: Transport,
    private readonly signIns: ReadonlyMap<string, SignIn>,
  ) {}

  /** Also reads the `key_file`, runs the `key_command` or signs in to the cloud of each of `providers`. */
  static async start(config: Config, env: Environment, providers: Iterable<Provider>): Promise<LoneEngine> {
    checkPackages(config);
    const signIns = new Map(
      await Promise.all(
        [...new Set(providers)].map(async (each) => [each.name, await signIn(each)] as const),
      ),
    );
    const transport = new Transport(env);
    const observers = new Observers();
    observers.all = [{ crashed: console.error }];
    const { deps } = await loadEngine(
      { ...config, clients: [] },
      {
        state: new State(clock),
        transport,
        memory: new Memory(),
        observers,
        clock,
        random: Math.random,
        inBatch: newBatch(),
        replaceKey: async (provider, key) => signIns.get(provider.name)?.credentials?.replace(provider, key),
      },
    );
    return new LoneEngine(deps, transport, signIns);
  }

  keyErrorOf({ name }: Provider): string | undefined {
    return this.signIns.get(name)?.error;
  }

  /** The engine with an empty state, so that a cooldown from one check cannot make another skip a key. */
  afresh(): EngineDeps {
    return { ...this.deps, state: new State(clock) };
  }

  async close(): Promise<void> {
    for (const { credentials } of this.signIns.values()) credentials?.close();
    await this.transport.close();
  }
}

async function signIn(provider: Provider): Promise<SignIn> {
  try {
    const credentials = await Credentials.load([provider], { warn() {} });
    return { credentials, error: await credentials.problemOf(provider) };
  } catch (error) {
    return { error: (error as Error).message };
  }
}
