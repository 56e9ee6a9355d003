// Anthropic's `input_tokens` leaves out what was read from the cache or written to it. Ours includes both.
import { isObject, type JsonObject, type Usage } from '../../../src/core/index.js';
import { count, detail, serverToolsIn, tierOf } from '../common/usage.js';

/** Counts are cumulative, and a later event may leave out what an earlier one gave. */
export function readUsage(usage: JsonObject, earlier: Usage | undefined): Usage {
  const { speed, inference_geo: region, service_tier: tier, iterations } = usage;
  return {
    ...earlier,
    ...tokensIn(usage, earlier),
    ...(Boolean(tier) && { tier: tierOf(tier) }),
    ...(speed === 'fast' && { isFast: true }),
    ...(region === 'us' && { isUsOnly: true }),
    ...(Array.isArray(iterations) && readIterations(iterations.filter(isObject))),
    tools: serverToolsIn(usage) ?? earlier?.tools,
  };
}

/**
 * The totals hold only the turns of the model that answered. A compaction and an advisor's turns are billed
 * besides, and so is what a model wrote before it declined and a fallback model took over.
 */
function readIterations(iterations: JsonObject[]): Pick<Usage, 'model' | 'sideTurns'> {
  const fallback = iterations.findLast(({ type }) => type === 'fallback_message');
  const sideTurns = iterations
    .filter((turn) =>
      turn.type === 'message'
        ? fallback && turn.model !== fallback.model && count(turn.output_tokens) > 0
        : turn.type !== 'fallback_message',
    )
    .map((turn) => ({ ...tokensIn(turn), model: modelOf(turn) }));
  return { model: fallback && modelOf(fallback), sideTurns: sideTurns.length > 0 ? sideTurns : undefined };
}

const modelOf = ({ model }: JsonObject) => (typeof model === 'string' ? model : undefined);

function tokensIn(usage: JsonObject, earlier?: Usage): Usage {
  const cached = count(usage.cache_read_input_tokens) || (earlier?.cached ?? 0);
  const cacheWrite = count(usage.cache_creation_input_tokens) || (earlier?.cacheWrite ?? 0);
  const input = count(usage.input_tokens) || (earlier ? uncached(earlier) : 0);
  return {
    prompt: input + cached + cacheWrite,
    completion: count(usage.output_tokens ?? earlier?.completion),
    cached,
    cacheWrite,
    cacheWriteLong: detail(usage.cache_creation, 'ephemeral_1h_input_tokens') || earlier?.cacheWriteLong,
    reasoning: detail(usage.output_tokens_details, 'thinking_tokens') || (earlier?.reasoning ?? 0),
    estimated: false,
  };
}

const uncached = ({ prompt, cached, cacheWrite }: Usage) => Math.max(0, prompt - cached - cacheWrite);

/** `own` is the provider's `usage`, whose other fields stay. */
export function writeUsage(usage: Usage | undefined, own?: unknown): JsonObject {
  return {
    ...(isObject(own) && own),
    input_tokens: usage ? uncached(usage) : 0,
    // Some providers count a token as both written and read, and the three must add up to the prompt.
    cache_creation_input_tokens: usage
      ? Math.max(0, Math.min(usage.cacheWrite, usage.prompt - usage.cached))
      : 0,
    cache_read_input_tokens: usage?.cached ?? 0,
    output_tokens: usage?.completion ?? 0,
    ...(usage?.reasoning && { output_tokens_details: { thinking_tokens: usage.reasoning } }),
  };
}
