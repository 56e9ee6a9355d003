import { bodyToGoOn, isMistake, type Policy, timesUsed } from '../../src/core/index.js';

const MOST_RESUMES = 3;

/** Has a stream that broke after its commit go on, wherever it can. */
export const resume: Policy = {
  onFailure(situation, attempt, failure) {
    const { answer, spoken } = situation;
    if (!answer || !spoken || attempt.committedAt === undefined) return undefined;
    // The caller has had its one finish reason.
    if (answer.finish !== undefined) return undefined;
    // Two models' halves of a tool call could make a valid call that neither meant.
    if (answer.toolCallsSpoken || isMistake(failure.reason)) return undefined;
    if (timesUsed(situation, 'resume') >= MOST_RESUMES) return undefined;
    return { kind: 'go-on', mode: 'continue', rescue: 'resume', body: bodyToGoOn(situation, answer.text) };
  },
};
