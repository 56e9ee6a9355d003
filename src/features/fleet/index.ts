import type { RedisSettings } from '../../core/index.js';
import type { Coordinator } from '../../state/coordinator.js';
import type { State } from '../../state/state.js';
import type { FeatureHost, Panel } from '../feature.js';
import { RedisCache } from './cache.js';
import { Claims } from './claims.js';
import { createClient } from './client.js';
import { FACT_COLLECTIONS } from './fact-format.js';
import { SharedFacts } from './facts.js';
import { keysOf, LEASE_MS } from './format.js';
import { RedisLimits } from './limits.js';
import { leasesInRedis, Probes } from './probes.js';
import { Replica } from './replica.js';
import { RedisStatus } from './status.js';
import { RedisStore } from './store.js';
import { Estimates, Totals } from './totals.js';
import { RedisUserSpend } from './user-spend.js';

/** Makes the replicas that share a Redis act as one. The state is built on its coordinator, and then joins. */
export interface Fleet {
  readonly coordinator: Coordinator;
  /** Starts to share the state's facts, and waits a moment to catch up with the others'. */
  join(state: State): Promise<void>;
  panel?(): Panel;
  close(): Promise<void>;
}

export function createFleet(
  settings: RedisSettings,
  { log, registry, clock }: Pick<FeatureHost, 'log' | 'registry' | 'clock'>,
): Fleet {
  const keys = keysOf(settings);
  const status = new RedisStatus(settings, log, registry);
  const redis = createClient(settings);
  const subscriber = createClient(settings);
  const cacheClient = createClient(settings);
  const replica = new Replica(redis, subscriber, keys, status, clock);
  const { membership } = replica;
  const limits = new RedisLimits(redis, keys, membership, status);
  const probes = new Probes(leasesInRedis(redis, keys, membership, status));
  const claims = new Claims(redis, keys, status);
  const totals = new Totals(membership);
  let renewal: NodeJS.Timeout | undefined;

  return {
    coordinator: {
      isConnected: () => status.isUp === true,
      mayProbe: probes.mayProbe.bind(probes),
      claim: (name, lifeMs) => claims.take(name, lifeMs),
      limit: (name) => limits.named(name),
      total: (name, until) => totals.get(name, until),
      cache: new RedisCache(cacheClient, keys, status),
      store: new RedisStore(cacheClient, keys, status),
      userSpend: new RedisUserSpend(redis, keys, membership, status),
    },
    join(state) {
      renewal = setInterval(() => {
        limits.renew();
        probes.renew(state);
      }, LEASE_MS / 3).unref();
      const facts = FACT_COLLECTIONS.map((name) => new SharedFacts(name, state, membership));
      return replica.join([...facts, totals, new Estimates(totals, membership)]);
    },
    panel: () => status.panel(membership.lastSize),
    async close() {
      clearInterval(renewal);
      await replica.leave();
      for (const client of [redis, subscriber, cacheClient]) client.disconnect();
    },
  };
}
