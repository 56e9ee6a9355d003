import type { Config, Provider } from '../core/index.js';
import type { ConfigSpec } from './schema/index.js';

/** The provider that takes the calls that belong to one account. */
export function resolvePassthrough(
  { passthrough }: ConfigSpec,
  { providers }: Pick<Config, 'providers' | 'routes'>,
  _report: import('./problems.js').Report,
): Provider | undefined {
  return passthrough ? providers.get(passthrough) : undefined;
}
