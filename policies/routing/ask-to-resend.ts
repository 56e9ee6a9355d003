import { dialectOf, isMisfit, isMistake, type Recovery } from '../../src/core/index.js';

/**
 * A request that holds only its new turn cannot leave the provider that keeps the rest. If that is what bars a target,
 * the caller gets the error on which its client sends the whole history, and any target can serve that.
 */
export const askToResend: Recovery = {
  onNoTarget({ call, body, targets, attempts, answer, sentToClient }, evaluate) {
    const { references } = dialectOf(call.endpoint);
    const { needs, resendCode } = references?.(body).find((reference) => reference.resendCode) ?? {};
    // A provider's refusal says more than ours would.
    if (
      !needs ||
      !resendCode ||
      answer ||
      sentToClient ||
      attempts.some(({ result }) => isMistake(result) || isMisfit(result))
    )
      return undefined;
    const isBarred = targets.some((target) =>
      evaluate(target).holds.some(({ reason }) => reason === 'unsupported'),
    );
    if (!isBarred) return undefined;
    const message = `No target that is available has ${needs}. Send the whole conversation.`;
    return { kind: 'give-up', error: { status: 400, code: resendCode, message, final: true } };
  },
};
