import type { Feature, Host } from '../feature.js';

export function clientRate(_host: Host): Feature {
  throw new Error('Not built yet.');
}
