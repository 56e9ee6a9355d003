import { again, attemptsOn, type Policy } from '../../src/core/index.js';

const MOST_REMEDIES = 2;

/** Retries with a wire's own way round a refusal that it knows. */
export const remedy: Policy = {
  onFailure(situation, attempt, failure) {
    const { target, body } = attempt;
    if (attemptsOn(situation, target).filter(({ free }) => free).length >= MOST_REMEDIES) return undefined;
    return target.provider.wire.remedy?.(failure, body, target) && again(attempt);
  },

  prepare(situation, target, original) {
    let body = original;
    for (const { failure } of attemptsOn(situation, target)) {
      body = (failure && target.provider.wire.remedy?.(failure, body, target)) ?? body;
    }
    return body === original ? undefined : { kind: 'revision', body };
  },
};
