import type { ModelPrice } from '@pydantic/genai-prices';
import { modelNamed } from '../../../../providers/models.js';
import { sellerOf } from '../../../config/catalogue.js';
import type { Target, Usage } from '../../../core/index.js';
import type { Cost } from '../../request-cost.js';
import { type Listing, listingOf } from './listing.js';
import { rateAt, type Tariff, tariffFrom } from './tariff.js';

/** What each seller's service tiers usually multiply the price by, for models whose tiers are not listed. */
const USUAL_TIERS = new Map<string | undefined, ReadonlyMap<string, number>>([
  ['openai', new Map(Object.entries({ priority: 2, fast: 2, flex: 0.5 }))],
  ['azure', new Map(Object.entries({ priority: 2, fast: 2, flex: 0.5 }))],
  ['google', new Map(Object.entries({ priority: 1.8, flex: 0.5 }))],
]);
/** What Claude's fast mode multiplies the price by, for each version of Opus. Others are taken to be like 4.8. */
const FAST_MODE = new Map([
  [4.6, 6],
  [4.7, 6],
  [4.8, 2],
]);
const USUAL_FAST_MODE = 2;
const US_ONLY_PREMIUM = 1.1;
/** For each hosted tool that is billed by use: its name in the list, and its usual dollars for 1,000 uses. */
const TOOL_PRICES = new Map([
  ['web_search', { listedAs: 'web_searches_kcount', usual: 10 }],
  ['file_search', { listedAs: 'storage_searches_kcount', usual: 2.5 }],
]);
const MAX_TIERS = 8;
const NOTHING: readonly string[] = [];

interface Rate {
  readonly tariff: Tariff;
  readonly isEstimate: boolean;
}

/** The prices of one model at one target. */
export class Quote {
  private readonly tiers = new Map<string, Rate>();

  private constructor(
    private readonly target: Target,
    private readonly model: string,
    readonly standard: Rate,
    private readonly listing: Listing | undefined,
    /** True where the standard rate is the target's `price`. */
    private readonly isOwn: boolean,
  ) {}

  /** Undefined for a model with no price. A target's `price` is for its own model only. */
  static of(target: Target, model: string, now: number): Quote | undefined {
    const listing = listingOf(target, model, now);
    const price = model === target.profile.name ? target.price : undefined;
    if (price) {
      const prices = {
        input_mtok: price.input,
        cache_read_mtok: price.cachedInput,
        output_mtok: price.output,
      };
      return new Quote(target, model, { tariff: tariffFrom(prices), isEstimate: false }, listing, true);
    }
    if (!listing) return undefined;
    const standard = { tariff: tariffFrom(listing.prices, listing.premium), isEstimate: listing.isEstimate };
    return new Quote(target, model, standard, listing, false);
  }

  /** The cost of the tokens and the hosted tools in `usage`. */
  costOf(usage: Usage): Cost {
    const rate = usage.tier === undefined ? this.standard : this.inTier(usage.tier);
    let usd = rate.tariff(usage);
    let estimated = rate.isEstimate;
    let unpriced = NOTHING;
    if (usage.isFast) {
      const known = FAST_MODE.get(modelNamed(this.model).version);
      usd *= known ?? USUAL_FAST_MODE;
      estimated ||= known === undefined;
    }
    if (usage.isUsOnly) usd *= US_ONLY_PREMIUM;
    for (const [tool, uses] of usage.tools ?? []) {
      const price = TOOL_PRICES.get(tool);
      const listed = price && this.listing?.prices[price.listedAs];
      if (price) usd += (uses * rateAt(listed ?? price.usual, 0)) / 1000;
      else unpriced = [...unpriced, tool];
      estimated ||= price !== undefined && listed === undefined;
    }
    return { usd, estimated, unpriced };
  }

  private inTier(tier: string): Rate {
    const rate = this.tiers.get(tier) ?? this.rateOfTier(tier);
    if (this.tiers.size < MAX_TIERS) this.tiers.set(tier, rate);
    return rate;
  }

  private rateOfTier(tier: string): Rate {
    const { listing, standard } = this;
    const listed = listing?.inTier(tier);
    if (listing && listed && !this.isOwn)
      return { tariff: tariffFrom(listed, listing.premium), isEstimate: listing.isEstimate };
    const usual = USUAL_TIERS.get(sellerOf(this.target.provider))?.get(tier) ?? 1;
    const factor = listing && listed ? inputRate(listed) / inputRate(listing.prices) : usual;
    return { tariff: (usage) => factor * standard.tariff(usage), isEstimate: true };
  }
}

const inputRate = (prices: ModelPrice) => rateAt(prices.input_mtok, 0);
