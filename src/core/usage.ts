import type { Usage } from './call.js';
import type { ChatUsage } from './chat.js';
import type { Body } from './json/body.js';
import { isObject } from './json/value.js';

const count = (value: unknown): number =>
  typeof value === 'number' && value > 0 && value < 1e12 ? value : 0;
const detail = (details: unknown, name: string): number => (isObject(details) ? count(details[name]) : 0);

/** Reads a `usage` object of Chat Completions, Responses or Embeddings. */
export function usageOf(usage: unknown): Usage | undefined {
  if (!isObject(usage)) return undefined;
  const prompt = count(usage.prompt_tokens ?? usage.input_tokens);
  // Some providers count reasoning in the total alone.
  const completion = Math.max(
    count(usage.completion_tokens ?? usage.output_tokens),
    prompt && count(usage.total_tokens) - prompt,
  );
  if (prompt + completion === 0) return undefined;
  const promptDetails = usage.prompt_tokens_details ?? usage.input_tokens_details;
  return {
    prompt,
    completion,
    cached: detail(promptDetails, 'cached_tokens') || count(usage.prompt_cache_hit_tokens),
    cacheWrite: detail(promptDetails, 'cache_write_tokens'),
    reasoning: detail(usage.completion_tokens_details ?? usage.output_tokens_details, 'reasoning_tokens'),
    estimated: false,
  };
}

export function estimatedUsage(prompt: number, completion: number): Usage {
  return {
    prompt,
    completion: Math.ceil(completion),
    cached: 0,
    cacheWrite: 0,
    reasoning: 0,
    estimated: true,
  };
}

/** The sum, as a caller is told it. */
export function totalUsage(parts: readonly (Usage | undefined)[]): ChatUsage {
  const sum = (kind: Exclude<keyof Usage, 'estimated'>) =>
    parts.reduce((total, part) => total + (part?.[kind] ?? 0), 0);
  return {
    prompt_tokens: sum('prompt'),
    completion_tokens: sum('completion'),
    total_tokens: sum('prompt') + sum('completion'),
    ...(sum('cached') > 0 && { prompt_tokens_details: { cached_tokens: sum('cached') } }),
    ...(sum('reasoning') > 0 && { completion_tokens_details: { reasoning_tokens: sum('reasoning') } }),
  };
}

/** What a call counts against a limit of tokens a minute, until its usage is known. */
export function tokensWanted(body: Body): number {
  return body.roughTokens + Math.max(0, body.maxTokens ?? 0);
}

export function asksForUsage(body: Body): boolean {
  const options = body.get('stream_options');
  return isObject(options) && options.include_usage === true;
}
