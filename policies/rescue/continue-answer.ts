import {
  type AnswerSoFar,
  type Attempt,
  type PolicyContext,
  partsOf,
  type Recovery,
  splitThoughts,
  timesUsed,
} from '../../src/core/index.js';
import { askForRest, isEditable, tokensSaid } from './ask-for-rest.js';

const MIN_CHARACTERS = 10;
const MOSTLY = 0.7;
// An estimate can fall well short of the count that the provider stopped at.
const ESTIMATE_MARGIN = 0.6;
const ESTIMATE_SLACK = 16;

/** Asks for the rest of an answer that the model's own limit or window cut short, or that it paused. */
export const continueAnswer: Recovery = {
  plan: (context) => (isEditable(context) ? { keepsAnswer: true } : undefined),

  atFinish(context, attempt, answer) {
    const { finish, text } = answer;
    const isPaused = finish === 'paused';
    if ((finish !== 'length' && finish !== 'overflow' && !isPaused) || answer.toolCalls.length > 0)
      return undefined;
    if (!isEditable(context)) return undefined;
    const { call } = context;
    const continued = timesUsed(context, 'continuation');
    if (!isPaused && spentItThinking(answer, attempt)) {
      // The next target can only answer afresh, and this answer is already under way.
      if (call.stream || continued > 0) return undefined;
      const message = 'The model spent all its tokens thinking.';
      return { kind: 'reject', failure: { reason: 'thinking_exhausted', message } };
    }
    // With no text to go on from, the same request would only be made again.
    if (!isPaused && splitThoughts(text).content.trim() === '') return undefined;
    if (!answer.isExtensible || reachedOwnLimit(context, attempt)) return undefined;
    if (continued >= call.route.continuation) return undefined;
    return askForRest(context, answer, 'continuation');
  },
};

function spentItThinking({ text, parts }: AnswerSoFar, { usage }: Attempt): boolean {
  const said = splitThoughts(text).content.trim().length;
  if (said >= MIN_CHARACTERS) return false;
  const all = partsOf(parts, 'reasoning').reduce((sum, part) => sum + part.text.length, text.trim().length);
  // Some models hide their thoughts, and only their usage tells.
  return all - said > MOSTLY * all || (usage !== undefined && usage.reasoning > MOSTLY * usage.completion);
}

function reachedOwnLimit(context: PolicyContext, { usage }: Attempt): boolean {
  const limit = context.call.endpoint.summary(context.call.body).maxTokens;
  if (limit === undefined) return false;
  const reachedAt = usage?.estimated ? Math.min(limit * ESTIMATE_MARGIN, limit - ESTIMATE_SLACK) : limit;
  return tokensSaid(context) >= reachedAt;
}
