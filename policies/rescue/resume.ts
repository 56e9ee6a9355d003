import { isMistake, type Policy, timesUsed } from '../../src/core/index.js';
import { askForRest, keepIfEditable } from './ask-for-rest.js';

const MAX_RESUMES = 3;

/** Has a stream that broke after its commit go on, wherever it can. */
export const resume: Policy = {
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
    return askForRest(context, answer.text, 'resume');
  },
};
