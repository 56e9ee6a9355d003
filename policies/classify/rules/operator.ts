import type { ErrorRule, Failure } from '../../../src/core/index.js';
import { squeeze } from '../echo.js';
import { type Evidence, plainCode } from '../evidence.js';

/** The reason that a provider's `errors` give. A phrase counts only as the provider's own words, or as a whole code. */
export function operatorsVerdict(
  evidence: Evidence,
  replyStatus: number,
  rules: readonly ErrorRule[],
): Pick<Failure, 'reason' | 'isModelsOwn'> | undefined {
  const says = (phrase: string) =>
    (/^[\w.-]+$/.test(phrase) && evidence.codes.has(plainCode(phrase))) ||
    evidence.find(new RegExp(squeeze(phrase).replace(/[\\^$.*+?()[\]{}|]/g, '\\$&'), 'i')) !== undefined;
  const rule = rules.find(
    ({ status = replyStatus, phrase }) =>
      (status === replyStatus || status === evidence.status) && (phrase === undefined || says(phrase)),
  );
  return rule && { reason: rule.reason };
}
