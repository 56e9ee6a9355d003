import type { Policy } from '../../src/core/index.js';

/** Spoils a share of the attempts on a target that has `chaos`. */
export const faultInjection: Policy = {
  options({ attemptRandom }, { chaos }) {
    if (!chaos || attemptRandom >= chaos.rate) return undefined;
    return { inject: chaos.faults[Math.floor((attemptRandom / chaos.rate) * chaos.faults.length)] };
  },
};
