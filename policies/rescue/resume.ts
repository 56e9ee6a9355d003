import { type Amend, isMistake, type PolicyContext, type Recovery, timesUsed } from '../../src/core/index.js';
import { askForRest, formatOf, isEditable } from './ask-for-rest.js';

const MAX_RESUMES = 3;

/** Asks for the rest of a stream that broke after the caller had part of it. */
export const resume: Recovery = {
  plan(context) {
    const { stream, route } = context.call;
    if (!stream) return undefined;
    // The caller has nothing until the answer has ended, so a failure is retried like any other.
    if (route.resume === 'whole') return { keepsAnswer: true, holdsAnswer: true };
    if (!isEditable(context)) return undefined;
    return route.resume === 'text' ? { keepsAnswer: true } : { keepsAnswer: true, holdsToolCalls: true };
  },

  onFailure(context, attempt, failure) {
    const { answer, sentToClient } = context;
    if (!answer || !sentToClient || attempt.committedAt === undefined) return undefined;
    // The caller has had its one finish reason.
    if (answer.finish !== undefined) return undefined;
    // Two models' halves of a tool call could make a valid call that neither meant.
    if (!answer.isExtensible || isMistake(failure.reason)) return undefined;
    // Another leg would be paid for, and would meet the same limit of ours.
    if (failure.reason === 'reply_too_large') return undefined;
    // The caller has had an answer to some other question, and nothing can be added to make that right.
    if (failure.wasCut && answer.text.trim() !== '') return undefined;
    // The caller has had the flawed text, so no rest could make a valid document of it.
    const spoilsText = failure.reason === 'repetition' || failure.reason === 'leaked_tool_call';
    if (spoilsText && formatOf(context)) return undefined;
    if (timesUsed(context, 'resume') >= MAX_RESUMES) return acceptSilence(context);
    return askForRest(context, answer, 'resume');
  },
};

/** Silence can be right, so the thoughts stand as the answer if every try has had no other. */
function acceptSilence({ attempts }: PolicyContext): Amend | undefined {
  const spoke = attempts.filter(({ committedAt }) => committedAt !== undefined);
  return spoke.every(({ result }) => result === 'no_answer') ? { kind: 'amend', finish: 'stop' } : undefined;
}
