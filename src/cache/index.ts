import type { Feature, Host } from '../feature.js';

export function cache(_host: Host): Feature {
  throw new Error('Not built yet.');
}
