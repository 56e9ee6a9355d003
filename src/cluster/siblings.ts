import { AggregatorRegistry, type Registry } from 'prom-client';
import type { Fact, RecorderSettings } from '../core/index.js';
import { LEASE_MS } from '../features/fleet/format.js';
import type { Fleet } from '../features/fleet/index.js';
import { Probes } from '../features/fleet/probes.js';
import type { Cluster } from '../proxy.js';
import { ALONE } from '../state/coordinator.js';
import type { State } from '../state/state.js';
import type { Channel } from './channel.js';
import { checkRedis } from './needs-redis.js';
import type { PrimaryMethods } from './protocol.js';

/** A worker's way to the other workers, which leads through the primary. */
export class Siblings implements Cluster {
  readonly check = checkRedis;
  private readonly answers = new Map<string, (...args: never[]) => unknown>();
  private state: State | undefined;

  constructor(
    readonly number: number,
    private readonly primary: Channel<PrimaryMethods>,
  ) {}

  fleet(): Fleet {
    const { primary } = this;
    const take = (id: string, epoch: number) => primary.ask('lease', `probe ${epoch} ${id}`, LEASE_MS);
    const probes = new Probes({ areNeeded: () => true, take, renew: take });
    return {
      coordinator: {
        ...ALONE,
        mayProbe: probes.mayProbe.bind(probes),
        claim: (name, lifeMs) => primary.ask('claim', name, lifeMs),
      },
      join: async (state) => {
        this.state = state;
        state.onFact((fact, _previous, origin) => origin === 'here' && primary.tell('publish', fact));
        setInterval(() => probes.renew(state), LEASE_MS / 3).unref();
        for (const fact of await primary.ask('facts')) this.merge(fact);
      },
      async close() {},
    };
  }

  /** A fact that comes before the worker has joined is among those that it gets when it does. */
  merge(fact: Fact): void {
    this.state?.merge(fact, 'elsewhere');
  }

  poll<Args extends unknown[], Answer>(
    question: string,
    answer: (...args: Args) => Answer | Promise<Answer>,
  ) {
    this.answers.set(question, answer as (...args: unknown[]) => unknown);
    return (...args: Args) => this.primary.ask('poll', question, args) as Promise<Answer[]>;
  }

  answer(question: string, args: unknown[]): unknown {
    return this.answers.get(question)?.(...(args as never[]));
  }

  async metrics(): Promise<Registry> {
    const merged = await this.primary.ask('metrics');
    const registry = AggregatorRegistry.aggregate([merged]) as Registry;
    // A scrape hides clients' names by these, and JSON does not carry them.
    for (const { name, values } of merged) {
      const labelNames = [...new Set(values.flatMap(({ labels }) => Object.keys(labels)))];
      Object.assign(registry.getSingleMetric(name) as object, { labelNames });
    }
    return registry;
  }

  readonly appendLines = async (settings: RecorderSettings, lines: Buffer[]): Promise<void> => {
    const { written, cause } = await this.primary.ask('record', settings, lines);
    lines.splice(0, written);
    if (cause) throw new Error(cause);
  };
}
