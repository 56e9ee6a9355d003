import type { Policy } from '../../src/core/index.js';

/** Spoils a share of the attempts on a target that has `chaos`. */
export const drill: Policy = {
  terms({ roll }, { chaos }) {
    if (!chaos || roll >= chaos.rate) return undefined;
    return { inject: chaos.faults[Math.floor((roll / chaos.rate) * chaos.faults.length)] };
  },
};
