import type { Config } from '../core/index.js';
import type { Feature, Host } from '../feature.js';

export function spend(_host: Host): Feature {
  throw new Error('Not built yet.');
}

export async function checkBudgets(_config: Config): Promise<void> {
  throw new Error('Not built yet.');
}
