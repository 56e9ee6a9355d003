import type { Pause, Selector, StateView, Target } from '../../src/core/index.js';

/** Keeps requests off a target that the config or an operator has taken out for maintenance. */
export const skipDisabled: Selector = {
  hold: ({ state, now }, target) =>
    isOutForMaintenance(state, target, now) ? { kind: 'out', reason: 'disabled' } : undefined,
};

export function isOutForMaintenance(state: StateView, target: Target, now: number): boolean {
  return Boolean(
    target.isDisabled || pauseOf(state, target.provider.name, now) || pauseOf(state, target.id, now),
  );
}

/** The pause that is in force on a provider, by its name, or on a target, by its id. */
export function pauseOf(state: StateView, id: string, now: number): Pause | undefined {
  const pause = state.fact('pause', id);
  return pause?.isPaused && pause.until > now ? pause : undefined;
}
