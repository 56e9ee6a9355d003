import type { Policy, StateView, Target } from '../../src/core/index.js';

/** Keeps requests off a target that the config or an operator has taken out for maintenance. */
export const skipDisabled: Policy = {
  hold({ state, now }, target) {
    return target.isDisabled || isPaused(state, target, now)
      ? { kind: 'out', reason: 'disabled' }
      : undefined;
  },
};

function isPaused(state: StateView, { provider, id }: Target, now: number): boolean {
  return isOn(state, provider.name, now) || isOn(state, id, now);
}

function isOn(state: StateView, id: string, now: number): boolean {
  const pause = state.fact('pause', id);
  return pause?.isPaused === true && pause.until > now;
}
