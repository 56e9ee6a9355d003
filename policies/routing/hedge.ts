import { hasRetryBudget, type Policy } from '../../src/core/index.js';

/** Races the next ready target against a stream whose first token is slow. */
export const hedge: Policy = {
  prepare: ({ call }) => (call.stream ? { kind: 'revision', hedgeAfterMs: call.route.hedgeMs } : undefined),

  hedgeTarget({ targets, state, now }, running, evaluate) {
    for (const target of targets.slice(targets.indexOf(running.target) + 1)) {
      const { key, holds } = evaluate(target);
      const isReady = holds.length === 0 && hasRetryBudget(state.health(target), now);
      if (isReady) return { kind: 'try', target, key, revision: { rescue: 'hedge' } };
    }
    return undefined;
  },
};
