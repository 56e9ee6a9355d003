import { pauseOf } from '../../../policies/routing/skip-disabled.js';
import type { FeatureHost } from '../feature.js';
import type { Maintenance } from './shape.js';
import { iso } from './text.js';

/**
 * Lists what is paused, and then what the config has disabled. A disabled provider's targets are not listed
 * separately.
 */
export function maintenanceOf({ config, state }: FeatureHost, now: number): Maintenance[] {
  const paused = state.facts
    .all('pause')
    .filter(({ id }) => pauseOf(state, id, now))
    .sort((a, b) => (a.id < b.id ? -1 : 1))
    .map(({ id, until }): Maintenance => ({ id, state: 'paused', until: iso(until) }));
  const disabled = new Set<string>();
  for (const [name, { targets }] of config.directRoutes) {
    if (targets.every(({ isDisabled }) => isDisabled)) disabled.add(name);
  }
  for (const { targets } of config.routes.values()) {
    for (const { id, provider, isDisabled } of targets) {
      if (isDisabled && !disabled.has(provider.name)) disabled.add(id);
    }
  }
  return [...paused, ...[...disabled].map((id): Maintenance => ({ id, state: 'disabled', until: null }))];
}
