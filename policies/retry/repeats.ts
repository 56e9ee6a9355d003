import { attemptsOn, type Selector } from '../../src/core/index.js';
import { isBadAnswer, isTargetsFault } from '../evidence/rule.js';

/** Has a caller's own retry go on from where its request left off, rather than start all over. */
export const repeats: Selector = {
  hold(context, target) {
    const { repeatOf } = context;
    const earlier = repeatOf?.failures.get(target.breakerKey);
    if (!earlier) return undefined;
    const last = attemptsOn(context, target).at(-1);
    if (!last) return earlier.broke ? { kind: 'last-resort', reason: earlier.reason, until: 0 } : undefined;
    // One try finds out whether the target is back. The caller makes the retries.
    const { failure } = last;
    const isStillFailing = failure && (isTargetsFault(failure) || isBadAnswer(failure));
    return repeatOf?.failedEverywhere && isStillFailing ? { kind: 'out', reason: failure.reason } : undefined;
  },
};
