import { isObject, type JsonObject, type Usage } from '../../../src/core/index.js';

/** A provider's count of tokens, or 0 if it is none. */
export const count = (value: unknown): number =>
  typeof value === 'number' && value > 0 && value < 1e12 ? value : 0;

/** One of the counts in an object of details, which may be absent. */
export const detail = (details: unknown, name: string): number =>
  isObject(details) ? count(details[name]) : 0;

const STANDARD_TIER = /^(?:default|auto|standard|on_demand|.*unspecified)$/;
const PLAIN_NAME = /^\w{1,40}$/;
const MAX_TOOLS = 8;
/** Anthropic charges only for the tokens of a page that it fetches. */
const FREE_TOOLS = new Set(['web_fetch', 'tool_search']);
/** xAI states its charge in ten-billionths of a dollar. */
const TICKS_A_DOLLAR = 1e10;

/** A reply's service tier, or undefined for the standard one. Vertex's `ON_DEMAND_FLEX` is `flex`. */
export function tierOf(said: unknown): string | undefined {
  if (typeof said !== 'string' || said === 'default' || !PLAIN_NAME.test(said)) return undefined;
  const tier = said.toLowerCase().replace('on_demand_', '');
  return STANDARD_TIER.test(tier) ? undefined : tier;
}

/** Adds up the uses of each hosted tool. The names reach logs and reports, so they are few and plain. */
export function toolUses(uses: readonly (readonly [string, number])[]): Usage['tools'] {
  const sums = new Map<string, number>();
  for (const [given, times] of uses) {
    if (times === 0 || FREE_TOOLS.has(given)) continue;
    const name = PLAIN_NAME.test(given) && (sums.has(given) || sums.size < MAX_TOOLS) ? given : 'tool';
    sums.set(name, (sums.get(name) ?? 0) + times);
  }
  return sums.size > 0 ? [...sums] : undefined;
}

/** Reads Anthropic's `server_tool_use`, as in `{ web_search_requests: 2 }`, which gateways pass on. */
export function serverToolsIn({ server_tool_use: uses }: JsonObject): Usage['tools'] {
  if (!isObject(uses)) return undefined;
  const requests = Object.entries(uses).filter(([name]) => name.endsWith('_requests'));
  return toolUses(requests.map(([name, times]) => [name.slice(0, -'_requests'.length), count(times)]));
}

/**
 * Reads a `usage` object of Chat Completions, Responses or Embeddings, whose input includes what was cached.
 * `tier` is the `service_tier` of the reply that holds it.
 */
export function readUsage(usage: unknown, tier?: unknown): Usage | undefined {
  if (!isObject(usage)) return undefined;
  const prompt = count(usage.prompt_tokens ?? usage.input_tokens);
  // Some providers count reasoning in the total alone.
  const completion = Math.max(
    count(usage.completion_tokens ?? usage.output_tokens),
    prompt && count(usage.total_tokens) - prompt,
  );
  if (prompt + completion === 0) return undefined;
  const promptDetails = usage.prompt_tokens_details ?? usage.input_tokens_details;
  const completionDetails = usage.completion_tokens_details ?? usage.output_tokens_details;
  const cachedElsewhere = usage.prompt_cache_hit_tokens ?? usage.num_cached_tokens ?? usage.cached_tokens;
  const [heard, spoken] = [detail(promptDetails, 'audio_tokens'), detail(completionDetails, 'audio_tokens')];
  return {
    prompt,
    completion,
    cached: detail(promptDetails, 'cached_tokens') || count(cachedElsewhere),
    cacheWrite: detail(promptDetails, 'cache_write_tokens'),
    reasoning: detail(completionDetails, 'reasoning_tokens'),
    cost: chargeOf(usage) || undefined,
    tier: tierOf(tier ?? usage.service_tier),
    audio: heard + spoken > 0 ? { prompt: heard, completion: spoken } : undefined,
    tools: serverToolsIn(usage) ?? searchesIn(usage),
    estimated: false,
  };
}

/** Perplexity counts its searches, and xAI the sources that it read. */
function searchesIn({ num_search_queries: searches, num_sources_used: sources }: JsonObject): Usage['tools'] {
  if (!searches && !sources) return undefined;
  return toolUses([
    ['web_search', count(searches)],
    ['search_sources', count(sources)],
  ]);
}

/** What OpenRouter, Perplexity or xAI says that it charged, in dollars. */
function chargeOf(usage: JsonObject): number {
  const { cost, is_byok: hasOwnKey, cost_details: details } = usage;
  if (count(cost) === 0) return detail(cost, 'total_cost') || count(usage.cost_in_usd_ticks) / TICKS_A_DOLLAR;
  // With the customer's own key behind it, OpenRouter's `cost` is only its fee.
  return count(cost) + (hasOwnKey ? detail(details, 'upstream_inference_cost') : 0);
}
