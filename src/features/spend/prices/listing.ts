// Finds a model in the price list.
import { isDeepStrictEqual } from 'node:util';
import type { ModelPrice } from '@pydantic/genai-prices';
import { modelNamed } from '../../../../providers/models.js';
import { catalogue, isSelfHosted, sellerOf } from '../../../config/catalogue.js';
import type { Family, Target } from '../../../core/index.js';
import { earlierInLine, lineageOf, relativesOf } from './relatives.js';
import { rateAt } from './tariff.js';
import { UNLISTED_PRICES } from './unlisted.js';

export interface Listing {
  readonly prices: ModelPrice;
  /** The prices of a service tier, where the list has them. */
  inTier(tier: string): ModelPrice | undefined;
  /** What the target's region multiplies the prices by. */
  readonly premium: number;
  /** True if the prices are those of another model, or of another seller. */
  readonly isEstimate: boolean;
}

type Entry = Pick<Listing, 'prices' | 'inTier'> & { readonly id: string };

/** The clouds sell these families at their makers' prices, and the list learns of a new model there later. */
const MAKERS: Partial<Record<Family, string>> = { claude: 'anthropic', gpt: 'openai' };
const CLOUDS = new Set(['aws', 'google', 'azure']);
const REGIONAL_PREMIUM = 1.1;
/** Claude costs more in a single region from this version on. */
const FIRST_REGIONAL_CLAUDE = 4.5;
/** Google's resource prefix, and OpenRouter's ways of choosing a host, do not change the model. */
const DECORATIONS = /^models\/|:(?:nitro|floor|exacto|online)(?=:|$)/g;

/** The listing of a model at the target's provider. It is the target's own model, unless a reply names another. */
export function listingOf(target: Target, model: string, now: number): Listing | undefined {
  const { provider, baseModel } = target;
  const seller = sellerOf(provider);
  const name = model.replace(provider.type === 'vertex' ? /^(?:models|google)\// : DECORATIONS, '');
  const { bareName, family, version } = modelNamed(name);
  const isVertexRegion = /\/locations\/(?!global$)[^/]+$/.test(provider.basePath);
  const premium =
    isVertexRegion && family === 'claude' && version >= FIRST_REGIONAL_CLAUDE ? REGIONAL_PREMIUM : 1;

  const maker = seller && CLOUDS.has(seller) ? MAKERS[family] : undefined;
  const atSeller = seller ? findAt(seller, name, now, !maker) : undefined;
  if (atSeller) return { ...atSeller, premium };
  if (maker) {
    // The list has Bedrock's regional prices for the models that it knows there, but a maker's price is global.
    const isBedrockRegion = seller === 'aws' && !`${target.model} ${name}`.includes('global.');
    const atMaker = findAt(maker, bareName, now, true);
    return atMaker && { ...atMaker, premium: isBedrockRegion ? REGIONAL_PREMIUM : premium };
  }
  // The operator has said which model this is, though the list does not know who sells it.
  if (!baseModel || isSelfHosted(provider)) return undefined;
  const anyMaker = catalogue().calcPrice({}, bareName)?.provider.id ?? MAKERS[family];
  const elsewhere = anyMaker ? findAt(anyMaker, bareName, now, true) : undefined;
  return elsewhere && { ...elsewhere, premium, isEstimate: true };
}

function findAt(seller: string, name: string, now: number, mayEstimate: boolean) {
  const entry = entryOf(seller, name, now);
  if (entry && !isLookalike(seller, name, entry, now))
    return isPriced(entry) ? { ...entry, isEstimate: false } : undefined;
  const lineage = mayEstimate ? lineageOf(name) : undefined;
  const relatives = lineage ? relativesOf(seller, lineage) : [];
  const relative = costliestOfNewest(relatives.flatMap((id) => entryOf(seller, id, now) ?? []));
  const standIn = relative ?? (mayEstimate && entry && isPriced(entry) ? entry : undefined);
  return standIn && { ...standIn, isEstimate: true };
}

/** A budget is safer with the costliest of the models that are equally new. */
function costliestOfNewest(newestFirst: Entry[]): Entry | undefined {
  const priced = newestFirst.filter(isPriced);
  const versionOf = ({ id }: Entry) => lineageOf(id)?.version;
  const rate = ({ prices }: Entry) => rateAt(prices.input_mtok, 0) + rateAt(prices.output_mtok, 0);
  return priced
    .filter((entry) => versionOf(entry) === versionOf(priced[0] as Entry))
    .sort((a, b) => rate(b) - rate(a))[0];
}

/** The list matches many names by how they begin, and so would take a future `flash-lite` for its `flash`. */
function isLookalike(seller: string, name: string, entry: Entry, now: number): boolean {
  const [asked, found] = [lineageOf(name), lineageOf(entry.id)];
  if (!asked || !found || entryOf(seller, `${name}-x`, now)?.id !== entry.id) return false;
  return asked.line === found.line
    ? asked.version > found.version
    : earlierInLine(seller, asked).length > 0 && asked.line.startsWith(found.line);
}

function entryOf(providerId: string, name: string, now: number): Entry | undefined {
  const options = { providerId, timestamp: new Date(now) };
  const { calcPrice } = catalogue();
  const found = calcPrice({}, name, options);
  if (!found) {
    const prices = UNLISTED_PRICES.get(`${providerId}/${name}`);
    return prices && { id: name, prices, inTier: () => undefined };
  }
  const prices = found.model_price;
  function inTier(tier: string) {
    const inTier = calcPrice({}, name, { ...options, priceContext: { service_tier: tier } })?.model_price;
    // The library gives the standard prices for a tier that it does not know.
    return isDeepStrictEqual(inTier, prices) ? undefined : inTier;
  }
  return { id: found.model.id, prices, inTier };
}

/** An entry with no price for tokens is billed in other units, or is not known, unless its name says free. */
const isPriced = ({ id, prices }: Entry) => prices.input_mtok !== undefined || id.endsWith(':free');
