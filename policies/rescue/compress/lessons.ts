import {
  type Attempt,
  estimatePrompt,
  knownWindow,
  type LearnedLimit,
  learn,
  type PolicyContext,
} from '../../../src/core/index.js';

const DRIFT = 0.05;
/** A shorter prompt says little about the tokenizer, because the chat template's tokens outweigh its text. */
const MIN_TOKENS = 200;
/** No tokenizer differs from the estimate by more than this factor, so a count that does is ignored. */
const MAX_RATIO = 5;
/** The share of prompts far under the window that are parsed to keep the ratio fresh. */
const SAMPLED = 1 / 64;
const PER_MINUTE = /per[ _-]?min|\bTPM\b/i;

/** What an attempt's error or usage says about its model's window and tokenizer. */
export function lessonsFrom(context: PolicyContext, attempt: Attempt): LearnedLimit[] {
  const { state, now } = context;
  const { target } = attempt;
  const lessons: LearnedLimit[] = [];
  const window = namedWindow(attempt);
  if (window && window !== state.learned(target, 'window', now)) {
    lessons.push(learn(target, 'window', window, state, now));
  }
  const known = state.learned(target, 'tokenRatio', now);
  const ratio = observedRatio(context, attempt, known);
  if (ratio && (known === undefined || Math.abs(ratio / known - 1) > DRIFT)) {
    lessons.push(learn(target, 'tokenRatio', ratio, state, now));
  }
  return lessons;
}

function namedWindow({ failure }: Attempt): number | undefined {
  if (failure?.reason !== 'context_overflow' || PER_MINUTE.test(failure.message)) return undefined;
  return failure.window;
}

function observedRatio(context: PolicyContext, attempt: Attempt, known: number | undefined) {
  const { body, failure, usage, target } = attempt;
  const refusedAt = failure?.reason === 'context_overflow' ? failure.promptTokens : undefined;
  const counted = refusedAt ?? (usage && !usage.estimated ? usage.prompt : 0);
  if (counted < MIN_TOKENS || body.isReleased) return undefined;
  if (refusedAt === undefined && known !== undefined) {
    const near = counted > (knownWindow(context, target) ?? Number.POSITIVE_INFINITY) / 2;
    if (!near && context.random >= SAMPLED) return undefined;
  }
  const ratio = counted / estimatePrompt(context.call.endpoint, body);
  return ratio > 1 / MAX_RATIO && ratio < MAX_RATIO ? ratio : undefined;
}
