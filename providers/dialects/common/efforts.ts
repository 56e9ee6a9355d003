import type { Effort } from '../../../src/core/index.js';

/**
 * The efforts that many models lack, each with the next one to try. The workarounds made of these apply in this order,
 * so a model that lacks two neighbours is asked for the third.
 */
export const NEAREST_EFFORTS: readonly (readonly [Effort, Effort])[] = [
  ['none', 'low'],
  ['minimal', 'low'],
  ['max', 'xhigh'],
  ['xhigh', 'high'],
];

/** A budget is a ceiling that is seldom reached, so even the largest asks for no more than `high`. */
export const effortOfBudget = (tokens: number): Effort =>
  tokens <= 2048 ? 'low' : tokens <= 8192 ? 'medium' : 'high';
