import type { Policy } from '../../src/core/index.js';

/** Spoils a share of the attempts on a target that has `chaos`. */
export const faultInjection: Policy = {
  prepare({ random }, { chaos }) {
    if (!chaos || random >= chaos.rate) return undefined;
    return {
      kind: 'revision',
      inject: chaos.faults[Math.floor((random / chaos.rate) * chaos.faults.length)],
    };
  },
};
