import {
  type Attempt,
  estimatePrompt,
  knownWindow,
  type Lesson,
  learn,
  lessonOf,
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
export function lessonsFrom(context: PolicyContext, attempt: Attempt): Lesson[] {
  const { target } = attempt;
  const lessons: Lesson[] = [];
  const window = namedWindow(attempt);
  if (window && window !== lessonOf(context, target, 'window')) {
    lessons.push(learn(context, target, 'window', window));
  }
  const known = lessonOf(context, target, 'tokenRatio');
  const ratio = observedRatio(context, attempt, known);
  if (ratio && (known === undefined || Math.abs(ratio / known - 1) > DRIFT)) {
    lessons.push(learn(context, target, 'tokenRatio', ratio));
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
