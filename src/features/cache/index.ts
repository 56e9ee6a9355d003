import type { Feature, FeatureHost } from '../feature.js';
import { Cache } from './cache.js';
import { CacheStats } from './stats.js';
import { Store } from './store.js';

const SWEEP_EVERY_MS = 60_000;

export function cache(host: FeatureHost): Feature {
  const store = new Store(host);
  const stats = new CacheStats(host, store);
  const answers = new Cache(host, store, stats);
  const sweeper = setInterval(() => store.sweep(), SWEEP_EVERY_MS).unref();
  return {
    stage: (next) => (call, sink) =>
      call.route.cache ? answers.serve(call, call.route.cache, sink, next) : next(call, sink),
    panel: () => stats.panel(),
    reloaded() {
      store.resize();
      stats.startAtZero();
    },
    close: () => clearInterval(sweeper),
  };
}
