import { type Attempt, type Call, detected, type ErrorResponse, type RawError } from '../core/index.js';

/** `waiting` lasts from the request's first byte to the commit. `paused` is for a slow caller. */
export type Phase = 'connecting' | 'waiting' | 'reading-error' | 'streaming' | 'paused' | 'lingering';

// An error's body comes with its headers, and a wait for one that stalls is paid on every try.
const ERROR_BODY_MS = 1500;
const LINGER_MS = 1000;

/** Held against no provider: it was waiting for the caller. */
export const READ_TOO_SLOWLY: ErrorResponse = {
  status: 504,
  code: 'timeout',
  message: 'The answer is incomplete: it was read too slowly to end in time (timeouts.total).',
};

/** When an attempt in this phase has taken too long. */
export function dueAt(phase: Phase, call: Call, { startedAt, heardAt }: Attempt, isSpared: boolean): number {
  const { connectMs, firstTokenMs, responseMs, idleMs } = call.route.timeouts;
  const streamMs = isSpared ? Math.max(firstTokenMs, responseMs) : firstTokenMs;
  const commitBy = Math.min(startedAt + (call.stream ? streamMs : responseMs), call.deadline);
  switch (phase) {
    case 'connecting':
      return Math.min(startedAt + connectMs, commitBy);
    case 'waiting':
      return commitBy;
    case 'reading-error':
      return Math.min(heardAt + ERROR_BODY_MS, commitBy);
    case 'streaming':
      return Math.min(heardAt + idleMs, call.deadline);
    case 'paused':
      return call.deadline;
    case 'lingering':
      return heardAt + LINGER_MS;
  }
}

export function overdue(phase: Phase, call: Call, { startedAt, heardAt }: Attempt, now: number): RawError {
  if (now >= call.deadline) return detected('timeout', 'The request ran out of time (timeouts.total).');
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
