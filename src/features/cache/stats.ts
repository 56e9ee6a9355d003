import { Gauge } from 'prom-client';
import type { Route } from '../../core/index.js';
import type { FeatureHost, Panel } from '../feature.js';
import { type Cell, CellCounter } from '../metrics/counter.js';
import { servedRoutes } from '../metrics/route-health.js';
import type { Store } from './store.js';

const RESULTS = ['hit', 'miss', 'stale', 'merged', 'bypass'] as const;
export type Result = (typeof RESULTS)[number];

const megabytes = (bytes: number) => `${(bytes / 2 ** 20).toFixed(1)} MB`;

/** What the cache has done, for the metrics and the status page. */
export class CacheStats {
  private readonly requests: CellCounter;
  private readonly routes = new Map<string, Record<Result, Cell>>();

  constructor(
    private readonly host: FeatureHost,
    private readonly store: Store,
  ) {
    const help = 'Requests on routes with a cache, by where the answer came from.';
    this.requests = new CellCounter(host.registry, 'cache_requests_total', help, ['route', 'result']);
    new Gauge({
      name: 'understudy_cache_bytes',
      help: "Bytes in this process's response cache.",
      registers: [host.registry],
      collect() {
        this.set(store.bytes);
      },
    });
    this.startAtZero();
  }

  /** A series that starts at zero lets `rate` see its first request. */
  startAtZero(): void {
    for (const route of this.cachedRoutes) this.cellsOf(route);
  }

  count(route: Route, result: Result): void {
    this.cellsOf(route)[result].value++;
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
      .map(([label, cells]) => {
        const seen = RESULTS.filter((result) => cells[result].value > 0);
        const total = seen.reduce((sum, result) => sum + cells[result].value, 0);
        const share = (cells.hit.value + cells.merged.value + cells.stale.value) / Math.max(1, total);
        const counts = seen.map((result) => `${cells[result].value} ${result}`).join(', ');
        const value =
          total > 0 ? `${Math.floor(share * 100 + 1e-9)}% from the cache (${counts})` : 'no requests yet';
        return { label, value, share };
      });
    return { title: 'Cache', rows: [memory, ...routes] };
  }

  private get cachedRoutes(): Route[] {
    return servedRoutes(this.host.config).filter(({ cache }) => cache);
  }

  private cellsOf({ name }: Route): Record<Result, Cell> {
    let cells = this.routes.get(name);
    if (!cells) {
      const entries = RESULTS.map((result) => [result, this.requests.cell(name, result)]);
      cells = Object.fromEntries(entries) as Record<Result, Cell>;
      this.routes.set(name, cells);
    }
    return cells;
  }
}
