import { hasRetryBudget, timesUsed, type Watcher } from '../../../src/core/index.js';
import { isDoingBetter } from './avoid.js';
import { baselineOf, paceLimit } from './limits.js';

/** Unless a threshold is stated, an answer that keeps ahead of its reader is not worth a seam. */
const READING_MS_PER_TOKEN = 100;

/** Cuts off a stream that has slowed to a trickle, for `resume` to carry on at a healthy target. */
export const leaveTrickle: Watcher = {
  interrupt(context, attempt, evaluate) {
    const { target, msPerToken, wasHeldUp } = attempt;
    if (msPerToken === undefined || wasHeldUp || !target.slow) return undefined;
    const limit = paceLimit(target, baselineOf(context, attempt)) ?? Number.POSITIVE_INFINITY;
    if (msPerToken <= (target.slow.tokensPerSecond ? limit : Math.max(limit, READING_MS_PER_TOKEN)))
      return undefined;
    const { state, now, targets, call } = context;
    // A slow answer is still an answer, so it is given up only where a resume is sure to follow.
    const mayMove = call.route.fallbackOn?.includes('timeout') ?? true;
    if (!mayMove || !context.stream.canExtend() || timesUsed(context, 'resume') > 0) return undefined;
    const current = 1000 / msPerToken;
    const next = [...targets.slice(targets.indexOf(target) + 1), ...targets].find(
      (other) => other !== target && evaluate(other).holds.length === 0,
    );
    if (!next || !hasRetryBudget(state.health(next), now)) return undefined;
    if (!isDoingBetter(context, next, { symptom: 'tokens_per_second', current })) return undefined;
    const message = `The answer slowed to ${current.toFixed(1)} tokens a second.`;
    return { kind: 'detected', reason: 'timeout', message, isModelsOwn: true };
  },
};
