import type { Editor } from '../../src/core/index.js';

/** Spoils a share of the attempts on a target that has `chaos`. */
export const faultInjection: Editor = {
  edit({ random }, { chaos }) {
    if (!chaos || random >= chaos.rate) return undefined;
    return {
      kind: 'revision',
      inject: chaos.faults[Math.floor((random / chaos.rate) * chaos.faults.length)],
    };
  },
};
