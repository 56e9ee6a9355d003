import { type Attempt, type Call, detected, type ErrorResponse, type RawError } from '../../core/index.js';

/** `waiting` lasts from the request's first byte to the commit. `paused` is for a slow caller. */
export type Phase = 'connecting' | 'waiting' | 'reading-error' | 'streaming' | 'paused';

// An error's body comes with its headers, and a wait for one that stalls is paid on every try.
const ERROR_BODY_MS = 1500;
// A caller who leaves after this much silence has found a hung provider.
const HUNG_AFTER_MS = 20_000;

/** Held against no provider: it was waiting for the caller. */
export const READ_TOO_SLOWLY: ErrorResponse = {
  status: 504,
  code: 'timeout',
  message: 'The answer is incomplete: it was read too slowly to end in time (timeouts.total).',
};

/** When an attempt in this phase has taken too long. A sign of life puts off `first_token`, but not `response`. */
export function dueAt(phase: Phase, call: Call, attempt: Attempt, isExtended: boolean): number {
  const { startedAt, heardAt, target } = attempt;
  const { connectMs, firstTokenMs, responseMs, idleMs, totalMs } = target.timeouts ?? call.route.timeouts;
  const endBy = target.timeouts ? Math.min(startedAt + totalMs, call.deadline) : call.deadline;
  const replyBy = startedAt + responseMs;
  const tokenBy = Math.max(heardAt + firstTokenMs, isExtended ? replyBy : 0);
  const commitBy = Math.min(call.stream ? tokenBy : replyBy, endBy);
  switch (phase) {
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
  }
}

export function overdue(
  phase: Phase,
  call: Call,
  { startedAt, heardAt, target }: Attempt,
  now: number,
): RawError {
  if (now >= call.deadline) return detected('timeout', 'The request ran out of time (timeouts.total).');
  if (target.timeouts && now >= startedAt + target.timeouts.totalMs)
    return detected('timeout', `No whole answer after ${now - startedAt} ms (the target's timeouts.total).`);
  if (phase === 'streaming')
    return detected('timeout', `No progress for ${now - heardAt} ms (timeouts.idle).`);
  const [what, setting] =
    phase === 'connecting'
      ? ['connection', 'connect']
      : call.stream
        ? ['token', 'first_token']
        : ['reply', 'response'];
  return detected('timeout', `No ${what} after ${now - startedAt} ms (timeouts.${setting}).`);
}

/** What to hold against a provider whose caller has left, if anything. */
export function abandoned(phase: Phase, { heardAt }: Attempt, now: number): RawError | undefined {
  if (phase === 'paused' || now - heardAt < HUNG_AFTER_MS) return undefined;
  return detected('timeout', `The caller left after ${now - heardAt} ms of silence.`);
}
