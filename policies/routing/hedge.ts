import {
  type Body,
  type Editor,
  hasRetryBudget,
  isDegraded,
  type PolicyContext,
  type Target,
  type Watcher,
  workloadOf,
} from '../../src/core/index.js';
import { isDoingBetter } from './brownout/avoid.js';
import { waitLimit } from './brownout/limits.js';

/** Races the next ready target against a call that is slow to answer. */
export const hedge: Editor & Watcher = {
  edit(context, target, body) {
    const { stream, route, endpoint } = context.call;
    // Two attempts that each change something at a provider would change it twice.
    if (endpoint.hasEffects(body)) return undefined;
    const hedgeAfterMs = route.hedgesWhenSlow
      ? whenSlow(context, target, body)
      : stream
        ? route.hedgeMs
        : undefined;
    return hedgeAfterMs === undefined ? undefined : { kind: 'revision', hedgeAfterMs };
  },

  hedgeTarget(context, running, evaluate) {
    const { targets, state, now } = context;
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
