import { isMistake, type Recovery, type Reject, timesUsed } from '../../src/core/index.js';
import { askForRest, isEditable } from './ask-for-rest.js';

const MAX_RESUMES = 3;
const ONLY_THOUGHTS: Reject = {
  kind: 'reject',
  failure: { reason: 'empty_reply', message: 'The model thought, and then said nothing.', isModelsOwn: true },
};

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
    if (timesUsed(context, 'resume') >= MAX_RESUMES) return undefined;
    return askForRest(context, answer, 'resume');
  },

  // Thoughts commit a stream, but one that is held whole can still be tried again when nothing follows them.
  atFinish(context, { leg }, { parts, finish }) {
    if (!context.call.stream || context.call.route.resume !== 'whole' || leg > 0 || finish !== 'stop')
      return undefined;
    const isSilent = parts.every(
      (part) => part.kind === 'reasoning' || (part.kind === 'text' && part.text.trim() === ''),
    );
    return isSilent && parts.length > 0 && isEditable(context) ? ONLY_THOUGHTS : undefined;
  },
};
