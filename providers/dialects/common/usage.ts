import { isObject, type JsonObject, type Usage } from '../../../src/core/index.js';

/** A provider's count of tokens, or 0 if it is none. */
export const count = (value: unknown): number =>
  typeof value === 'number' && value > 0 && value < 1e12 ? value : 0;

const detail = (details: unknown, name: string): number => (isObject(details) ? count(details[name]) : 0);

/** Reads a `usage` object of Chat Completions, Responses or Embeddings, whose input includes what was cached. */
export function readUsage(usage: unknown): Usage | undefined {
  if (!isObject(usage)) return undefined;
  const prompt = count(usage.prompt_tokens ?? usage.input_tokens);
  // Some providers count reasoning in the total alone.
  const completion = Math.max(
    count(usage.completion_tokens ?? usage.output_tokens),
    prompt && count(usage.total_tokens) - prompt,
  );
  if (prompt + completion === 0) return undefined;
  const promptDetails = usage.prompt_tokens_details ?? usage.input_tokens_details;
  const cachedElsewhere = usage.prompt_cache_hit_tokens ?? usage.num_cached_tokens ?? usage.cached_tokens;
  return {
    prompt,
    completion,
    cached: detail(promptDetails, 'cached_tokens') || count(cachedElsewhere),
    cacheWrite: detail(promptDetails, 'cache_write_tokens'),
    reasoning: detail(usage.completion_tokens_details ?? usage.output_tokens_details, 'reasoning_tokens'),
    ...(count(usage.cost) > 0 && { cost: chargeOf(usage) }),
    estimated: false,
  };
}

/** With the caller's own key behind it, OpenRouter's `cost` is only its fee. */
function chargeOf({ cost, is_byok: hasOwnKey, cost_details: details }: JsonObject): number {
  return count(cost) + (hasOwnKey ? detail(details, 'upstream_inference_cost') : 0);
}
