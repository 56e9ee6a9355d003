import { attemptsOn, isSilence, type PolicyContext, type Recovery } from '../../src/core/index.js';
import { finalError } from './final-error.js';

/** With no target left, delivers what answer there is, or says why there is none. */
export const giveUp: Recovery = {
  onNoTarget(context, evaluate) {
    // A rescue that finds no target must not cost the caller the answer it had.
    if (context.answer?.finish) return { kind: 'deliver' };
    if (standsAsAnswer(context)) return { kind: 'deliver', isSetAside: true };
    const error = finalError(context, context.targets.map(evaluate));
    // A client's retries are how it outlasts being offline, and they burden no provider.
    const isOffline =
      context.attempts.length > 0 &&
      context.attempts.every(({ failure }) => failure?.isUnreachable || failure?.staleSocket);
    return { kind: 'give-up', error: isOffline ? { ...error, final: false } : error };
  },
};

/** A rejected or filtered answer is better than none, and silence can be right if it was the model's last word. */
export function standsAsAnswer(context: PolicyContext): boolean {
  const { setAside, leg } = context;
  if (!setAside || leg > 0) return false;
  return !isSilence(setAside.result) || attemptsOn(context, setAside.target).at(-1) === setAside;
}
