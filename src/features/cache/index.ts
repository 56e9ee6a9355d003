import type { Feature, FeatureHost } from '../feature.js';
import { Cache } from './cache.js';
import { Store } from './store.js';
import { Tally } from './tally.js';

const SWEEP_EVERY_MS = 60_000;

export function cache(host: FeatureHost): Feature {
  const store = new Store(host);
  const tally = new Tally(host, store);
  const answers = new Cache(host, store, tally);
  const sweeper = setInterval(() => store.sweep(), SWEEP_EVERY_MS).unref();
  return {
    stage: (next) => (call, sink) =>
      call.route.cache ? answers.serve(call, call.route.cache, sink, next) : next(call, sink),
    panel: () => tally.panel(),
    reloaded() {
      store.resize();
      tally.startAtZero();
    },
    close: () => clearInterval(sweeper),
  };
}
