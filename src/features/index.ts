import { missingForTracing } from '../config/packages.js';
import { allRoutes, type Config } from '../core/index.js';
import { compaction } from './compaction.js';
import type { Feature, FeatureHost } from './feature.js';
import { requestLog } from './log/request-log.js';
import { metrics } from './metrics/index.js';
import { status } from './status/index.js';
import { wantsTracing } from './tracing/settings.js';

export interface FeatureEntry {
  isWanted(config: Config, env: FeatureHost['env']): boolean;
  /** Throws a `ConfigError` if this feature cannot serve the config. Asked at the start and at each reload. */
  check?(config: Config): Promise<void> | undefined;
  start(host: FeatureHost): Feature | Promise<Feature>;
}

const always = () => true;

/** Stages wrap in this order, the first outermost. An optional feature's code loads only when it is wanted. */
export const FEATURES: readonly FeatureEntry[] = [
  // Before the log, whose lines take their trace ids from it.
  {
    isWanted: (_config, env) => wantsTracing(env),
    async start(host) {
      const cause = missingForTracing();
      if (!cause) return (await import('./tracing/index.js')).tracing(host);
      // A platform may set tracing's variables for every program that it runs, so they never stop the proxy.
      host.log.error({ cause }, 'tracing is off');
      return {};
    },
  },
  { isWanted: always, start: ({ health }) => ({ observer: health.activity }) },
  { isWanted: always, start: metrics },
  { isWanted: always, start: requestLog },
  { isWanted: always, start: status },
  {
    isWanted: ({ clients }) => clients.some(({ jwt }) => jwt),
    start: async (host) => (await import('./tokens/index.js')).tokens(host),
  },
  {
    isWanted: ({ clients }) =>
      clients.some(({ rpm, tpm, perUser }) => rpm ?? tpm ?? perUser?.rpm ?? perUser?.tpm),
    start: async (host) => (await import('./spend/client-rate.js')).clientRate(host),
  },
  {
    isWanted: (config) =>
      config.ledger !== undefined ||
      allRoutes(config).some(({ targets }) => targets.some(({ price }) => price)),
    check: (config) =>
      config.ledger ? import('./spend/index.js').then(({ checkBudgets }) => checkBudgets(config)) : undefined,
    start: async (host) => (await import('./spend/index.js')).spend(host),
  },
  // A client that is over its limits costs no check. Every stage that reads or keeps text must come after this.
  {
    isWanted: (config) => allRoutes(config).some(({ guards }) => guards),
    start: async (host) => (await import('./guard/index.js')).guard(host),
  },
  {
    isWanted: ({ recorder }) => recorder !== undefined,
    start: async (host) => (await import('./recorder/index.js')).recorder(host),
  },
  {
    isWanted: (config) => allRoutes(config).some(({ storeMs }) => storeMs),
    start: async (host) => (await import('./store/index.js')).store(host),
  },
  // After the store, which supplies the history that a compaction may only refer to.
  { isWanted: always, start: compaction },
  {
    isWanted: (config) => allRoutes(config).some(({ cache }) => cache),
    start: async (host) => (await import('./cache/index.js')).cache(host),
  },
  // After the spend, so that a probe has ended before the ledger closes.
  {
    isWanted: ({ routes }) => [...routes.values()].some(({ probeIdleMs }) => probeIdleMs),
    start: async (host) => (await import('./probe/index.js')).probeIdle(host),
  },
  // Last, so that it closes first, while the budgets can still be read.
  {
    isWanted: ({ notify }) => notify.length > 0,
    start: async (host) => (await import('./notify/index.js')).notify(host),
  },
];
