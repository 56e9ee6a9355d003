import { sellerOf } from '../../../config/catalogue.js';
import type { Target, Usage } from '../../../core/index.js';
import { type Cost, sumCosts } from '../../request-cost.js';
import { Quote } from './quote.js';
import type { Tariff } from './tariff.js';

// Prices that follow the date or the time of day change on the half hour.
const HALF_HOUR_MS = 1_800_000;
const MAX_MODELS_A_TARGET = 8;
const NOTHING: readonly string[] = [];

export const FREE: Cost = { usd: 0, estimated: false, unpriced: NOTHING };
export const UNPRICED: Cost = { usd: null, estimated: false, unpriced: ['tokens'] };

// A target that a caller named is forgotten here when routing's own bounded cache drops it.
const quotes = new WeakMap<Target, { halfHour: number; byModel: Map<string, Quote | undefined> }>();

export const isFree = ({ price }: Target): boolean => price?.input === 0 && price.output === 0;

/** The standard rate of a target's tokens. Undefined for a model with no price. */
export const tariffOf = (target: Target, now: number): Tariff | undefined =>
  quoteOf(target, target.profile.name, now)?.standard.tariff;

/** Prices what a reply says was used: by the target's `price`, or else the provider's charge, or else the list. */
export function costOf(target: Target, usage: Usage, now: number): Cost {
  if (isFree(target)) return FREE;
  const charged = !target.price && Number.isFinite(usage.cost) ? (usage.cost as number) : undefined;
  // A gateway reports no charge for an attempt that it billed to its customer's own provider key.
  if (charged !== undefined && charged > 0) return { usd: charged, estimated: false, unpriced: NOTHING };
  const cost = costOfTurn(target, usage, now);
  if (cost.usd === null && charged !== undefined) return FREE;
  if (!usage.sideTurns) return cost;
  const { tier, isFast, isUsOnly } = usage;
  // A turn of the same model runs on the same terms. An advisor has only the region in common with it.
  const sideCosts = usage.sideTurns.map((turn) =>
    costOfTurn(target, { ...turn, isUsOnly, ...(!turn.model && { tier, isFast }) }, now),
  );
  return sumCosts([cost, ...sideCosts]) as Cost;
}

/** A pattern's model is known only when a caller names it, so it is unpriced only if no name could have a price. */
export function isSurelyUnpriced(target: Target): boolean {
  if (isPattern(target)) return !target.price && !sellerOf(target.provider);
  return !tariffOf(target, Date.now());
}

export const isPattern = ({ profile }: Target): boolean => profile.name.includes('*');

function costOfTurn(target: Target, usage: Usage, now: number): Cost {
  const model = usage.model === undefined || usage.model === target.model ? target.profile.name : usage.model;
  return quoteOf(target, model, now)?.costOf(usage) ?? UNPRICED;
}

function quoteOf(target: Target, model: string, now: number): Quote | undefined {
  const halfHour = Math.floor(now / HALF_HOUR_MS);
  let known = quotes.get(target);
  if (known?.halfHour !== halfHour) {
    known = { halfHour, byModel: new Map() };
    quotes.set(target, known);
  }
  const { byModel } = known;
  if (byModel.has(model)) return byModel.get(model);
  const quote = Quote.of(target, model, now);
  if (byModel.size < MAX_MODELS_A_TARGET) byModel.set(model, quote);
  return quote;
}
