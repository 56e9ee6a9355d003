import {
  type Attempt,
  attemptsOn,
  type Body,
  type Endpoint,
  estimatePrompt,
  estimateTools,
  estimateTurn,
  knownWindow,
  lessonOf,
  listedWindowBelow,
  type PolicyContext,
  promptOf,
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
 * The room for a prompt, of which `fixed` tokens cannot be compressed. A token limit that takes most of the window,
 * or leaves no room for a history, was meant for a larger model. Then only a quarter of the window is set aside, and
 * `repair_params` lowers the limit.
 */
function roomIn(window: number, maxTokens = 0, fixed = 0): number {
  const room = window - Math.max(0, maxTokens);
  const isCramped = room < window / 4 || fixed > room * GOAL_SHARE;
  return isCramped ? Math.max(room, window * 0.75) : room;
}

/** The tokens of a request's tools and instructions. */
function fixedTokens(endpoint: Endpoint, body: Body): number {
  const prompt = promptOf(endpoint, body);
  const instructions = prompt.turns.filter(({ role }) => role === 'system');
  return instructions.reduce((total, turn) => total + estimateTurn(turn), estimateTools(prompt));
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
  if (window === undefined)
    return refused && { ...afterRefusal(endpoint, refused, Number.POSITIVE_INFINITY, ratio), scope };
  const { maxTokens } = endpoint.summary(body);
  const { limit } = within(roomIn(window, maxTokens) / ratio);
  if (!refused && (body.roughTokens * ROUGH_MARGIN <= limit || estimatePrompt(endpoint, body) <= limit))
    return undefined;
  const room = roomIn(window, maxTokens, fixedTokens(endpoint, body) * ratio);
  if (refused) return { ...afterRefusal(endpoint, refused, room, ratio), scope };
  const budget = within(room / ratio);
  return estimatePrompt(endpoint, body) <= budget.limit ? undefined : { ...budget, scope };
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
