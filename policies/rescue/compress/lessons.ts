import {
  type Attempt,
  estimatePrompt,
  type Lesson,
  lessonOf,
  type Situation,
} from '../../../src/core/index.js';
import { knownWindow } from './budget.js';

const DRIFT = 0.05;
/** In a shorter prompt the chat template outweighs the text. */
const FEWEST_TOKENS = 200;
/** No tokenizer is further from the estimate than this, so such a count is of something else. */
const FURTHEST_RATIO = 5;
/** The share of prompts far under the window that are parsed to keep the ratio fresh. */
const SAMPLED = 1 / 64;
const PER_MINUTE = /per[ _-]?min|\bTPM\b/i;

/** What an attempt's error or usage says about its model's window and tokenizer. */
export function lessonsFrom(situation: Situation, attempt: Attempt): Lesson[] {
  const { state, now } = situation;
  const { target } = attempt;
  const lessons: Lesson[] = [];
  const window = namedWindow(attempt);
  if (window && window !== state.lesson(target, 'window', now)) {
    lessons.push(lessonOf(target, 'window', window, state, now));
  }
  const known = state.lesson(target, 'tokenRatio', now);
  const ratio = observedRatio(situation, attempt, known);
  if (ratio && (known === undefined || Math.abs(ratio / known - 1) > DRIFT)) {
    lessons.push(lessonOf(target, 'tokenRatio', ratio, state, now));
  }
  return lessons;
}

function namedWindow({ failure }: Attempt): number | undefined {
  if (failure?.reason !== 'context_overflow' || PER_MINUTE.test(failure.message)) return undefined;
  return failure.window;
}

function observedRatio(situation: Situation, attempt: Attempt, known: number | undefined) {
  const { body, failure, usage, target } = attempt;
  const refusedAt = failure?.reason === 'context_overflow' ? failure.promptTokens : undefined;
  const counted = refusedAt ?? (usage && !usage.estimated ? usage.prompt : 0);
  if (counted < FEWEST_TOKENS || !body.has('messages')) return undefined;
  if (refusedAt === undefined && known !== undefined) {
    const near = counted > (knownWindow(situation, target) ?? Number.POSITIVE_INFINITY) / 2;
    if (!near && situation.roll >= SAMPLED) return undefined;
  }
  const ratio = counted / estimatePrompt(body);
  return ratio > 1 / FURTHEST_RATIO && ratio < FURTHEST_RATIO ? ratio : undefined;
}
