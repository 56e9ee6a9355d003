import type { Config } from '../../core/index.js';
import type { Feature, FeatureHost } from '../feature.js';
import { RedisCache } from './cache.js';
import { waitForShare } from './client-shares.js';
import { keysUnder } from './format.js';
import { SharedMeter } from './meter.js';
import { Replica } from './replica.js';
import { SharedSlots } from './slots.js';
import { Health } from './status.js';

/** Makes the replicas that share a Redis act as one. A request still reads and writes only memory. */
export async function fleet(host: FeatureHost): Promise<Feature> {
  const { url, prefix } = host.config.redis as NonNullable<Config['redis']>;
  const keys = keysUnder(prefix);
  const health = new Health(host, url);
  const replica = new Replica(host, url, keys, health);
  const cache = new RedisCache(url, keys, health);
  const { link, reports, probes, totals } = replica;
  const meter = (name: string) => reports.reporter(name, (others) => new SharedMeter(link, others));
  const slots = (name: string) => reports.reporter(name, (others) => new SharedSlots(link, others));

  host.state.coordinator = {
    mayProbe: (breaker) => probes.mayProbe(breaker),
    total: (name, until) => totals.get(name, until),
    meter,
    slots,
    cache,
  };

  const clientShares = new Map<string, SharedMeter>();
  /** A share must be claimed before the first burst, which is when a meter would learn its limit. */
  const claimShares = () => {
    for (const { name, limits } of host.config.providers.values()) {
      if (!limits) continue;
      meter(`provider ${name} rpm`).limit = limits.rpm ?? 0;
      meter(`provider ${name} tpm`).limit = limits.tpm ?? 0;
      slots(`provider ${name} max_concurrent`).limit = limits.maxConcurrent ?? 0;
    }
    for (const share of clientShares.values()) share.limit = 0;
    for (const { name, rpm } of host.config.clients) {
      if (rpm === undefined) continue;
      const share = meter(`client:${name}:rpm`);
      share.limit = rpm;
      clientShares.set(name, share);
    }
    link.hurry();
  };
  claimShares();
  await replica.join();

  return {
    stage: (next) => (host.config.clients.some(({ rpm }) => rpm) ? waitForShare(clientShares, next) : next),
    reloaded: claimShares,
    panel: () => health.panel(link.peers.size + 1),
    async close() {
      await replica.leave();
      cache.close();
    },
  };
}
