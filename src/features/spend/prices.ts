import { calcPrice, findProvider, type ModelPrice } from '@pydantic/genai-prices';
import type { Price, Provider, Target, Usage } from '../../core/index.js';
import { UNLISTED_PRICES } from './unlisted-prices.js';

/** What a call costs, in dollars. */
export type Tariff = (usage: Usage) => number;

interface Quote {
  readonly tariff: Tariff | undefined;
  readonly from: number;
  readonly until: number;
}

/** Presets that the price list knows by another name. */
const LISTED_AS = new Map(Object.entries({ gemini: 'google', xai: 'x-ai', moonshot: 'moonshotai' }));
const SELF_HOSTED = new Set(['ollama', 'llama.cpp', 'vllm']);
const CLOUDS = new Set<string | undefined>(['aws', 'google', 'azure']);
const REGIONAL_PREMIUM = 1.1;
// Google's resource prefix, and OpenRouter's ways of choosing a host, name the same model.
const DECORATIONS = /^models\/|:(?:nitro|floor|exacto|online)(?=:|$)/g;
// Prices that follow the date or the time of day change on the half hour.
const HALF_HOUR_MS = 1_800_000;

// A target that a caller named lives only as long as routing's own bounded cache keeps it.
const quotes = new WeakMap<Target, Quote>();

/** Undefined for a model with no price. The list is searched once for each target. */
export function tariffOf(target: Target, now: number): Tariff | undefined {
  let quote = quotes.get(target);
  if (!quote || now < quote.from || now >= quote.until) {
    quote = quoteFor(target, now);
    quotes.set(target, quote);
  }
  return quote.tariff;
}

/** Dollars, by the target's own price, or else the provider's charge, or else the list. Undefined with none. */
export function costOf(target: Target, usage: Usage, now: number): number | undefined {
  const charged =
    !target.price && Number.isFinite(usage.cost) ? Math.max(0, usage.cost as number) : undefined;
  // A gateway reports no charge for a call that it billed to its customer's own provider key.
  return charged || (tariffOf(target, now)?.(usage) ?? charged);
}

/** A name that the caller chooses is judged with each request, unless no name could have a price. */
export function isSurelyUnpriced(target: Target): boolean {
  if (target.model === '*') return !target.price && !sellerOf(target.provider);
  return !tariffOf(target, Date.now());
}

/** The provider in the price list: the one at that address, or else the one that its `type` names. */
export function sellerOf({ type, origin, basePath }: Provider): string | undefined {
  if (SELF_HOSTED.has(type)) return undefined;
  const byAddress = findProvider({ providerApiUrl: origin + basePath });
  return (byAddress ?? findProvider({ providerId: LISTED_AS.get(type) ?? type }))?.id;
}

function quoteFor({ price, provider, model }: Target, now: number): Quote {
  const forGood = (tariff?: Tariff) => ({ tariff, from: -Infinity, until: Infinity });
  if (price) return forGood(tariffFrom(asListed(price)));
  const providerId = sellerOf(provider);
  const name = model.replace(provider.type === 'vertex' ? /^(?:models|google)\// : DECORATIONS, '');
  const found = providerId && calcPrice({}, name, { providerId, timestamp: new Date(now) });
  if (!found) {
    const unlisted = UNLISTED_PRICES.get(`${providerId}/${name}`);
    return forGood(unlisted ? tariffFrom(unlisted) : resoldClaude(providerId, name));
  }
  // An entry with no price for tokens is billed in other units, or not known, unless its name says free.
  const isPriced = found.model_price.input_mtok !== undefined || found.model.id.endsWith(':free');
  const tariff = isPriced ? tariffFrom(found.model_price) : undefined;
  if (!Array.isArray(found.model.prices)) return forGood(tariff);
  const from = now - (now % HALF_HOUR_MS);
  return { tariff, from, until: from + HALF_HOUR_MS };
}

/** The clouds sell Claude at Anthropic's price, and the list learns of a new model there later. */
function resoldClaude(providerId: string | undefined, model: string): Tariff | undefined {
  const name = CLOUDS.has(providerId) && /claude-[\w-]+?(?=-v\d|@|$)/.exec(model)?.[0];
  if (!name) return undefined;
  const prices =
    calcPrice({}, name, { providerId: 'anthropic' })?.model_price ?? UNLISTED_PRICES.get(`anthropic/${name}`);
  const tariff = prices && tariffFrom(prices);
  const isRegional = providerId === 'aws' && !model.includes('global.');
  return tariff && isRegional ? (usage) => tariff(usage) * REGIONAL_PREMIUM : tariff;
}

function asListed({ input, cachedInput, output }: Price): ModelPrice {
  return { input_mtok: input, cache_read_mtok: cachedInput, output_mtok: output };
}

/** The library's own sum checks its input afresh on each call, which is too slow for every attempt. */
function tariffFrom(prices: ModelPrice): Tariff {
  const { input_mtok: input, output_mtok: output, requests_kcount: perThousandCalls } = prices;
  const { cache_read_mtok: read = input, cache_write_mtok: write = input } = prices;
  const { output_reasoning_mtok: thinking = output, cache_write_1h_mtok: longWrite } = prices;
  return ({ prompt, completion, cached, cacheWrite, cacheWriteLong = 0, reasoning }) => {
    const longWriteRate = longWrite === undefined ? 2 * rateAt(input, prompt) : rateAt(longWrite, prompt);
    const millionths =
      Math.max(0, prompt - cached - cacheWrite) * rateAt(input, prompt) +
      cached * rateAt(read, prompt) +
      cacheWrite * rateAt(write, prompt) +
      Math.min(cacheWriteLong, cacheWrite) * (longWriteRate - rateAt(write, prompt)) +
      completion * rateAt(output, prompt) +
      Math.min(reasoning, completion) * (rateAt(thinking, prompt) - rateAt(output, prompt)) +
      1000 * rateAt(perThousandCalls, prompt);
    return millionths / 1e6;
  };
}

/** A prompt past a tier's start moves the whole call to that tier. */
function rateAt(price: ModelPrice[string], prompt: number): number {
  if (typeof price !== 'object') return price ?? 0;
  return price.tiers.findLast(({ start }) => prompt > start)?.price ?? price.base;
}
