import type { OutputConfig, ThinkingConfigParam } from '@anthropic-ai/sdk/resources/messages';
import type { Chat, Effort } from '../common/chat.js';
import { isForced } from '../common/tools.js';
import type { Model } from './models.js';

const MIN_BUDGET = 1024;
const BUDGETS: Record<Exclude<Effort, 'none'>, number> = {
  minimal: MIN_BUDGET,
  low: 2048,
  medium: 8192,
  high: 16_384,
  xhigh: 24_576,
  max: 32_768,
};

/** From this version of the API on, no model takes sampling fields. */
const END_OF_SAMPLING = '2026-10-21';

export interface Thinking {
  thinking?: ThinkingConfigParam;
  effort?: OutputConfig['effort'];
}

/** `midway` is a tool loop that began without thoughts: with a budget, Claude refuses to start thinking there. */
export function thinkingOf(chat: Chat, model: Model, maxTokens: number, midway: boolean): Thinking {
  const { effort, thinkingBudget } = chat;
  if (!effort || model.thinking === 'never') return {};
  // Some of the models that think unasked refuse to be told not to, but all take the lowest effort.
  if (effort === 'none') return model.isClaude && model.thinksUnasked ? { effort: 'low' } : {};
  if (model.thinking === 'adaptive') {
    const level =
      effort === 'minimal' ? 'low' : effort === 'xhigh' && !model.takesExtraHighEffort ? 'high' : effort;
    return {
      effort: level,
      thinking: isForced(chat) ? undefined : { type: 'adaptive', display: 'summarized' },
    };
  }
  if (isForced(chat) || midway || maxTokens <= MIN_BUDGET) return {};
  // The limit covers thoughts and answer together, so half of it is kept for the answer.
  const wanted = thinkingBudget ?? BUDGETS[effort];
  const budget = thinkingBudget && wanted < maxTokens ? wanted : Math.min(wanted, Math.floor(maxTokens / 2));
  return { thinking: { type: 'enabled', budget_tokens: Math.max(budget, MIN_BUDGET) } };
}

export function samplingOf(
  { temperature, topP, topK }: Chat,
  model: Model,
  thinks: boolean,
  apiVersion: string,
) {
  if (model.sampling === 'none' || thinks || apiVersion >= END_OF_SAMPLING) return {};
  return {
    temperature: temperature && Math.min(temperature, 1),
    top_p: model.sampling === 'temperature-or-top-p' && temperature !== undefined ? undefined : topP,
    top_k: topK,
  };
}
