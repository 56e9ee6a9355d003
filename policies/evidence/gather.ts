import {
  type Attempt,
  callerOf,
  type EvidenceEvent,
  type Failure,
  type Learner,
  type PolicyContext,
} from '../../src/core/index.js';
import { counts, isBadAnswer, isOutdated, isTargetsFault, keySubject, mayBeKeysFault } from './rule.js';

/** Turns each attempt into evidence on its target or its key. The learners after it weigh that evidence. */
export const gatherEvidence: Learner = {
  ended(context, attempt) {
    const { result, failure, target } = attempt;
    if (result === 'ok') return afterAnswer(context, attempt);
    if (isTargetsFault(failure)) return complaint(context, attempt, target.breakerKey);
    // Callers' own credentials share a subject, so one's refusal would count against the others.
    if (!mayBeKeysFault(failure) || attempt.key.caller) return undefined;
    return complaint(context, attempt, keySubject(attempt));
  },
};

function complaint(context: PolicyContext, attempt: Attempt, subject: string): EvidenceEvent | undefined {
  const { call, now, state } = context;
  const { reason } = attempt.failure as Failure;
  const breaker = state.fact('breaker', subject);
  const hasRecoveredSince = breaker?.open === false && attempt.startedAt < breaker.at;
  if (hasRecoveredSince || isOutdated(context, attempt, subject)) return undefined;
  return {
    kind: 'failed',
    subject,
    caller: callerOf(call),
    at: now,
    reason,
    counts: counts(context, attempt),
  };
}

function afterAnswer(
  { call, now: at, state, attempts, leg }: PolicyContext,
  attempt: Attempt,
): EvidenceEvent[] {
  const { target, startedAt } = attempt;
  const caller = callerOf(call);
  const events: EvidenceEvent[] = [{ kind: 'answered', subject: target.breakerKey, caller, at, startedAt }];
  const subject = keySubject(attempt);
  if (state.testimonies.of(subject)) events.push({ kind: 'answered', subject, caller, at, startedAt });
  // The request could be answered after all, so a bad answer to it lengthens the streak of the target that gave it.
  for (const { target: other, failure, leg: its } of attempts) {
    if (failure && other !== target && its === leg && isBadAnswer(failure))
      events.push({
        kind: 'failed',
        subject: other.breakerKey,
        caller,
        at,
        reason: failure.reason,
        counts: false,
      });
  }
  return events;
}
