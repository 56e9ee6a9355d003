import type { ModelPrice } from '@pydantic/genai-prices';
import type { Usage } from '../../../core/index.js';

/** What an attempt's tokens cost, in dollars. */
export type Tariff = (usage: Usage) => number;

/** The library can do this sum, but it validates the prices each time, which is too slow for every attempt. */
export function tariffFrom(prices: ModelPrice, factor = 1): Tariff {
  const { input_mtok: input, output_mtok: output, requests_kcount: perThousandCalls } = prices;
  const { cache_read_mtok: read = input, cache_write_mtok: write = input } = prices;
  const { output_reasoning_mtok: thinking = output, cache_write_1h_mtok: longWrite } = prices;
  const { input_audio_mtok: heard = input, output_audio_mtok: spoken = output } = prices;
  return ({ prompt, completion, cached, cacheWrite, cacheWriteLong = 0, reasoning, audio }) => {
    const rate = (price: ModelPrice[string]) => rateAt(price, prompt);
    const uncached = Math.max(0, prompt - cached - cacheWrite);
    const longWriteRate = longWrite === undefined ? 2 * rate(input) : rate(longWrite);
    const millionths =
      uncached * rate(input) +
      cached * rate(read) +
      cacheWrite * rate(write) +
      Math.min(cacheWriteLong, cacheWrite) * (longWriteRate - rate(write)) +
      completion * rate(output) +
      Math.min(reasoning, completion) * (rate(thinking) - rate(output)) +
      Math.min(audio?.prompt ?? 0, uncached) * (rate(heard) - rate(input)) +
      Math.min(audio?.completion ?? 0, completion) * (rate(spoken) - rate(output)) +
      1000 * rate(perThousandCalls);
    return (millionths * factor) / 1e6;
  };
}

/** Some models charge more for a long prompt, and then the higher rate applies to all of its tokens. */
export function rateAt(price: ModelPrice[string], prompt: number): number {
  if (typeof price !== 'object') return price ?? 0;
  return price.tiers.findLast(({ start }) => prompt > start)?.price ?? price.base;
}
