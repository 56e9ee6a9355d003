// How much a model thinks and how it samples, in the terms that it takes.
import type { ThinkingConfigParam } from '@anthropic-ai/sdk/resources/messages';
import { type Effort, forcesTool, type Options, type Target } from '../../../src/core/index.js';
import type { Model } from './target/models.js';

export const MIN_BUDGET = 1024;
export const BUDGETS: Record<Effort, number> = {
  none: 0,
  minimal: MIN_BUDGET,
  low: 2048,
  medium: 8192,
  high: 16_384,
  xhigh: 24_576,
  max: 32_768,
};

/** From this version of the API on, no model takes sampling fields. */
const END_OF_SAMPLING = '2026-10-21';

/** Hidden thoughts would leave a stream silent for minutes. */
export const ADAPTIVE = { type: 'adaptive', display: 'summarized' } as const;

export interface Thinking {
  thinking?: ThinkingConfigParam;
  effort?: Effort;
}

export function thinkingOf(options: Options, model: Model, maxTokens: number): Thinking {
  const { effort, thinkingBudget } = options;
  const thinksUnasked = model.isClaude && model.thinksUnasked;
  if (model.thinking === 'never' || (!effort && !thinksUnasked)) return {};
  // Some of the models that think unasked refuse to be told not to, but all take the lowest effort.
  if (effort === 'none') return thinksUnasked ? { effort: 'low' } : {};
  if (model.thinking === 'adaptive' || !effort)
    return { effort: effortFor(effort, model), thinking: forcesTool(options) ? undefined : ADAPTIVE };
  if (forcesTool(options) || maxTokens <= MIN_BUDGET) return {};
  // The limit covers thoughts and answer together, so half of it is kept for the answer.
  const wanted = thinkingBudget ?? BUDGETS[effort];
  const budget = thinkingBudget && wanted < maxTokens ? wanted : Math.min(wanted, Math.floor(maxTokens / 2));
  return { thinking: { type: 'enabled', budget_tokens: Math.max(budget, MIN_BUDGET) } };
}

/** The nearest effort that the model has. */
export function effortFor(effort: Effort | undefined, { efforts }: Model): Effort | undefined {
  if (!effort || efforts.includes(effort)) return effort;
  return efforts.find((known) => known === (effort === 'minimal' ? 'low' : 'high'));
}

export function samplingOf(
  { temperature, topP, topK }: Options,
  model: Model,
  thinks: boolean,
  { provider }: Target,
) {
  if (model.sampling === 'none' || thinks || (provider.apiVersion ?? '') >= END_OF_SAMPLING) return {};
  return {
    temperature: temperature && Math.min(temperature, 1),
    top_p: model.sampling === 'temperature-or-top-p' && temperature !== undefined ? undefined : topP,
    top_k: topK,
  };
}
