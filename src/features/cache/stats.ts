import { Counter } from 'prom-client';
import type { Route } from '../../core/index.js';
import type { FeatureHost, Panel } from '../feature.js';
import { servedRoutes } from '../health/index.js';
import { registerGauge } from '../metrics/register.js';
import type { Store } from './store.js';

const RESULTS = ['hit', 'miss', 'stale', 'merged', 'bypass'] as const;
export type Result = (typeof RESULTS)[number];

const megabytes = (bytes: number) => `${(bytes / 2 ** 20).toFixed(1)} MB`;

/** What the cache has done, for the metrics and the status page. */
export class CacheStats {
  private readonly routes = new Map<string, Record<Result, number>>();

  constructor(
    private readonly host: FeatureHost,
    private readonly store: Store,
  ) {
    const { routes } = this;
    new Counter({
      name: 'understudy_cache_requests_total',
      help: 'Requests on routes with a cache, by where the answer came from.',
      labelNames: ['route', 'result'],
      registers: [host.registry],
      collect() {
        this.reset();
        for (const [route, counts] of routes)
          for (const result of RESULTS) this.inc({ route, result }, counts[result]);
      },
    });
    const help = "Bytes in this process's response cache.";
    registerGauge(host.registry, { name: 'cache_bytes', help }, () => [[store.bytes]]);
    this.startAtZero();
  }

  /** A series that starts at zero lets `rate` see its first request. */
  startAtZero(): void {
    for (const route of this.cachedRoutes) this.countsOf(route);
  }

  count(route: Route, result: Result): void {
    this.countsOf(route)[result]++;
  }

  panel(): Panel {
    const { bytes } = this.store;
    const { maxCache } = this.host.config.limits;
    const memory = {
      label: 'Memory',
      value: `${megabytes(bytes)} of ${megabytes(maxCache)}`,
      share: bytes / Math.max(1, maxCache),
    };
    const names = new Set(this.cachedRoutes.map(({ name }) => name));
    const routes = [...this.routes]
      .filter(([name]) => names.has(name))
      .map(([label, counts]) => {
        const seen = RESULTS.filter((result) => counts[result] > 0);
        const total = seen.reduce((sum, result) => sum + counts[result], 0);
        const share = (counts.hit + counts.merged + counts.stale) / Math.max(1, total);
        const details = seen.map((result) => `${counts[result]} ${result}`).join(', ');
        const value =
          total > 0 ? `${Math.floor(share * 100 + 1e-9)}% from the cache (${details})` : 'no requests yet';
        return { label, value, share };
      });
    return { title: 'Cache', rows: [memory, ...routes] };
  }

  private get cachedRoutes(): Route[] {
    return servedRoutes(this.host.config).filter(({ cache }) => cache);
  }

  private countsOf({ name }: Route): Record<Result, number> {
    let counts = this.routes.get(name);
    if (!counts) {
      counts = { hit: 0, miss: 0, stale: 0, merged: 0, bypass: 0 };
      this.routes.set(name, counts);
    }
    return counts;
  }
}
