import { again, attemptsOn, type Policy } from '../../src/core/index.js';

const MAX_REMEDIES = 2;

/** Retries with a wire's own way round a refusal that it knows. */
export const vendorWorkarounds: Policy = {
  onFailure(context, attempt, failure) {
    const { target, body } = attempt;
    if (attemptsOn(context, target).filter(({ free }) => free).length >= MAX_REMEDIES) return undefined;
    return target.provider.wire.remedy?.(failure, body, target) && again(attempt);
  },

  prepare(context, target, original) {
    let body = original;
    for (const { failure } of attemptsOn(context, target)) {
      body = (failure && target.provider.wire.remedy?.(failure, body, target)) ?? body;
    }
    return body === original ? undefined : { kind: 'revision', body };
  },
};
