import { isMistake, type Recovery, type Reject, timesUsed } from '../../src/core/index.js';
import { askForRest, keepIfEditable, saidNothing } from './ask-for-rest.js';

const MAX_RESUMES = 3;
const NOTHING_ADDED: Reject = {
  kind: 'reject',
  failure: {
    reason: 'empty_reply',
    message: 'The model added nothing to an answer that was cut.',
    isModelsOwn: true,
  },
};

/** Has a stream that broke after its commit go on, wherever it can. */
export const resume: Recovery = {
  plan(context) {
    const { stream, route } = context.call;
    const plan = stream ? keepIfEditable(context) : undefined;
    return plan && route.resumeHoldsCalls ? { ...plan, holdsToolCalls: true } : plan;
  },

  onFailure(context, attempt, failure) {
    const { answer, sentToClient } = context;
    if (!answer || !sentToClient || attempt.committedAt === undefined) return undefined;
    // The caller has had its one finish reason.
    if (answer.finish !== undefined) return undefined;
    // Two models' halves of a tool call could make a valid call that neither meant.
    if (!answer.isExtensible || isMistake(failure.reason)) return undefined;
    if (timesUsed(context, 'resume') >= MAX_RESUMES) return undefined;
    return askForRest(context, answer, 'resume');
  },

  // As a failure, it is resumed again or flagged, like any other cut.
  atFinish: (context, _attempt, answer) =>
    saidNothing(context, answer, 'resume') ? NOTHING_ADDED : undefined,
};
