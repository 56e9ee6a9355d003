import { hasRetryBudget, type Policy } from '../../src/core/index.js';

/** Races the next ready target against a stream whose first token is slow. */
export const hedge: Policy = {
  terms: ({ call }) => (call.stream ? { raceAfterMs: call.route.hedgeMs } : undefined),

  rival({ targets, state, now }, running, weigh) {
    for (const target of targets.slice(targets.indexOf(running.target) + 1)) {
      const { key, holds } = weigh(target);
      const isReady = holds.length === 0 && hasRetryBudget(state.health(target), now);
      if (isReady) return { kind: 'try', target, key, rescue: 'hedge' };
    }
    return undefined;
  },
};
