import {
  type Body,
  hasRetryBudget,
  isDegraded,
  type Policy,
  type PolicyContext,
  type Target,
  workloadOf,
} from '../../src/core/index.js';
import { isDoingBetter } from './brownout/avoid.js';
import { waitLimit } from './brownout/limits.js';

/** Races the next ready target against a call that is slow to answer. */
export const hedge: Policy = {
  prepare(context, target, body) {
    const { stream, route } = context.call;
    const hedgeAfterMs = route.hedgesWhenSlow
      ? whenSlow(context, target, body)
      : stream
        ? route.hedgeMs
        : undefined;
    return hedgeAfterMs === undefined ? undefined : { kind: 'revision', hedgeAfterMs };
  },

  hedgeTarget(context, running, evaluate) {
    const { targets, state, now, call, body } = context;
    // Two calls that each change something at a provider are not one call made faster.
    if (!call.stream && call.endpoint.hasEffects(body)) return undefined;
    const fact = state.fact('degradation', running.target.breakerKey);
    for (const target of targets.slice(targets.indexOf(running.target) + 1)) {
      const { key, holds } = evaluate(target);
      if (holds.length > 0 || !hasRetryBudget(state.health(target), now)) continue;
      if (isDoingBetter(context, target, isDegraded(fact, now) ? fact : undefined))
        return { kind: 'try', target, key, revision: { rescue: 'hedge' } };
    }
    return undefined;
  },
};

function whenSlow(context: PolicyContext, target: Target, body: Body): number | undefined {
  const { state, now, call } = context;
  return waitLimit(context, target, state.performances.baseline(target, workloadOf(call, body), now));
}
