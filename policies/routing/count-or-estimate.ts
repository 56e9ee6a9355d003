import { endpointOf, lessonOf, type Selector, type Target } from '../../src/core/index.js';

/** Has the target that would answer a prompt count its tokens, once. Failing that, an estimate will do. */
export const countOrEstimate: Selector = {
  choose(context, evaluate) {
    const { call, targets, attempts } = context;
    const candidates = targets.map(evaluate);
    // A target that merely cannot count would still be the one to answer.
    const serving = candidates.find(({ holds }) => holds.every(({ reason }) => reason === 'unsupported'));
    if (attempts.length === 0 && serving?.holds.length === 0)
      return { kind: 'try', target: serving.target, key: serving.key };
    const ratio = lessonOf(context, serving?.target ?? (targets[0] as Target), 'tokenRatio') ?? 1;
    return { kind: 'deliver', json: endpointOf(call, 'count').estimate(call.body, ratio) };
  },
};
