import {
  type Attempt,
  attemptsOn,
  type Body,
  type Endpoint,
  estimatePrompt,
  knownWindow,
  lessonOf,
  listedWindowBelow,
  type PolicyContext,
  type Target,
} from '../../../src/core/index.js';

const GOAL_SHARE = 0.8;
const MAX_SHARE = 0.95;
/**
 * When a refusal does not say how much too long the prompt was, it is cut to the first of these shares, and
 * if refused again, to the second.
 */
const FIRST_GUESS = 0.5;
const SECOND_GUESS = 0.4;
/** Dense text has up to this many times the tokens that its size suggests. */
const ROUGH_MARGIN = 3;

/** Sizes for a whole prompt, in estimated tokens, before they are scaled by the model's learned ratio. */
export interface Budget {
  /** The size that a prompt is compressed to. */
  readonly goal: number;
  /** A prompt up to this size is sent as it is. */
  readonly limit: number;
  /** A prompt over this size cannot fit, and is not worth sending. */
  readonly ceiling: number;
  /** Targets with the same scope share compressed prefixes. */
  readonly scope: string;
}

export const overflowed = ({ failure }: Attempt): boolean =>
  failure?.reason === 'context_overflow' || failure?.reason === 'payload_too_large';

/**
 * The room for a prompt. A token limit that takes most of the window really means "no limit", so only a
 * quarter is set aside, and `repair_params` lowers the limit.
 */
function roomIn(window: number, maxTokens = 0): number {
  return window - (maxTokens > window * 0.75 ? window / 4 : Math.max(0, maxTokens));
}

/**
 * The sizes to compress to, or undefined if the prompt should be sent as it is. A prompt that is far under
 * the window is not even parsed.
 */
export function budgetFor(context: PolicyContext, target: Target, body: Body): Budget | undefined {
  const { endpoint } = context.call;
  const refused = attemptsOn(context, target).findLast(overflowed);
  const window =
    refused?.failure?.window ||
    knownWindow(context, target) ||
    (refused && listedWindowBelow(target, estimatePrompt(endpoint, body)));
  const ratio = lessonOf(context, target, 'tokenRatio') ?? 1;
  const scope = `${window ?? target.id}`;
  const room =
    window === undefined ? Number.POSITIVE_INFINITY : roomIn(window, endpoint.summary(body).maxTokens);
  if (refused) return { ...afterRefusal(endpoint, refused, room, ratio), scope };
  if (window === undefined) return undefined;
  const budget = within(room / ratio);
  if (body.roughTokens * ROUGH_MARGIN <= budget.limit || estimatePrompt(endpoint, body) <= budget.limit)
    return undefined;
  return { ...budget, scope };
}

const within = (ceiling: number) => ({ goal: ceiling * GOAL_SHARE, limit: ceiling * MAX_SHARE, ceiling });

function afterRefusal(
  endpoint: Endpoint,
  { body, failure, compression }: Attempt,
  room: number,
  ratio: number,
) {
  const sent = estimatePrompt(endpoint, body);
  const ceiling = room / (failure?.promptTokens ? failure.promptTokens / sent : ratio);
  if (ceiling < sent) return within(ceiling);
  // The prompt was refused although our figures say that it fits, so the size has to be guessed.
  return { ...within(sent * 0.9), goal: sent * (compression ? SECOND_GUESS : FIRST_GUESS) };
}
