import type { Feature, FeatureHost } from '../feature.js';
import { Prober } from './prober.js';

const LOOK_EVERY_MS = 500;

/** `probe_idle`. It runs on a timer of its own, and costs requests nothing. */
export function probeIdle(host: FeatureHost): Feature {
  const prober = new Prober(host);
  const timer = setInterval(() => prober.look(), LOOK_EVERY_MS).unref();
  return {
    close() {
      clearInterval(timer);
      return prober.stop();
    },
  };
}
