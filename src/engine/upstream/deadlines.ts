import { type Attempt, type Call, detected, type ErrorResponse, type RawError } from '../../core/index.js';
import type { AttemptState } from './running-attempt.js';

// An error's body usually comes with its headers. A long wait for one that stalls would be paid on every try.
const ERROR_BODY_MS = 1500;
// A caller who leaves after this much silence has found a hung provider.
const HUNG_AFTER_MS = 20_000;

/** No provider is blamed for this, since it was waiting for the caller. */
export const READ_TOO_SLOWLY: ErrorResponse = {
  status: 504,
  code: 'timeout',
  message: 'The answer is incomplete: it was read too slowly to end in time (timeouts.total).',
};

/** No provider is blamed for this, since it could not be heard while the proxy was not running. */
export const PROXY_STALLED: ErrorResponse = {
  status: 504,
  code: 'timeout',
  message: 'The request ran out of time (timeouts.total) while the proxy was suspended or overloaded.',
};

/** When an attempt in this state has taken too long. A sign of life puts off `first_token`, but not `response`. */
export function dueAt(state: AttemptState, call: Call, attempt: Attempt, isExtended: boolean): number {
  const { startedAt, heardAt, target } = attempt;
  const { connectMs, firstTokenMs, responseMs, idleMs, totalMs } = target.timeouts ?? call.route.timeouts;
  const endBy = target.timeouts ? Math.min(startedAt + totalMs, call.deadline) : call.deadline;
  const replyBy = startedAt + responseMs;
  const tokenBy = Math.max(heardAt + firstTokenMs, isExtended ? replyBy : 0);
  const commitBy = Math.min(call.stream ? tokenBy : replyBy, endBy);
  switch (state) {
    case 'connecting':
      return Math.min(startedAt + connectMs, commitBy);
    case 'waiting':
      return commitBy;
    case 'reading-error':
      return Math.min(heardAt + ERROR_BODY_MS, commitBy);
    case 'streaming':
      return Math.min(heardAt + idleMs, endBy);
    case 'paused':
      return call.deadline;
    case 'ended':
      return Number.POSITIVE_INFINITY;
  }
}

export function overdue(
  state: AttemptState,
  call: Call,
  { startedAt, heardAt, target }: Attempt,
  now: number,
): RawError {
  if (now >= call.deadline) return detected('timeout', 'The request ran out of time (timeouts.total).');
  if (target.timeouts && now >= startedAt + target.timeouts.totalMs)
    return detected('timeout', `No whole answer after ${now - startedAt} ms (the target's timeouts.total).`);
  if (state === 'streaming')
    return detected('timeout', `No progress for ${now - heardAt} ms (timeouts.idle).`);
  if (state === 'connecting') {
    const message = `No connection after ${now - startedAt} ms (timeouts.connect).`;
    return { kind: 'network', code: 'UND_ERR_CONNECT_TIMEOUT', message };
  }
  const [what, setting] = call.stream ? ['token', 'first_token'] : ['reply', 'response'];
  return detected('timeout', `No ${what} after ${now - startedAt} ms (timeouts.${setting}).`);
}

/** The provider's failure, if a caller has left because the provider had long been silent. */
export function abandoned(state: AttemptState, { heardAt }: Attempt, now: number): RawError | undefined {
  if (state === 'paused' || now - heardAt < HUNG_AFTER_MS) return undefined;
  return detected('timeout', `The caller left after ${now - heardAt} ms of silence.`);
}
