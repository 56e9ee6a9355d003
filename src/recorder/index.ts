import type { Feature, Host } from '../feature.js';

export function recorder(_host: Host): Feature {
  throw new Error('Not built yet.');
}
