import type { Feature, Host } from '../feature.js';

export function status(_host: Host): Feature {
  return {};
}
