import { type Endpoint, sumUsage, type Target, type Usage } from '../../core/index.js';
import type { Cost } from '../request-cost.js';
import { costOf, FREE, isFree } from './prices/index.js';

export interface Bill {
  /** The tokens that were billed, side turns included. */
  readonly usage: Usage | undefined;
  readonly cost: Cost;
  /** True if the price is an estimate. `cost.estimated` is also true if only the tokens are. */
  readonly isPriceEstimated: boolean;
}

const NOTHING: Bill = { usage: undefined, cost: FREE, isPriceEstimated: false };

/** What an attempt cost. */
export function billOf(endpoint: Endpoint, target: Target, usage: Usage | undefined, at: number): Bill {
  if (!usage || endpoint.billing === 'free') return NOTHING;
  if (usage.isPending && !isFree(target)) return unpriced(usage, 'background');
  if (endpoint.billing === 'unpriced' && !hasOwnPrice(target, usage)) return unpriced(usage, 'tokens');
  const cost = costOf(target, usage, at);
  const isEstimate = usage.estimated && cost.usd !== null && cost.usd > 0;
  return {
    usage: usage.sideTurns ? sumUsage([usage, ...usage.sideTurns]) : usage,
    cost: isEstimate ? { ...cost, estimated: true } : cost,
    isPriceEstimated: cost.estimated,
  };
}

/** The list has the price of text, so audio and images are priced only by the config or by the provider. */
function hasOwnPrice(target: Target, { prompt, completion, estimated, cost = 0 }: Usage): boolean {
  return target.price ? isFree(target) || (prompt + completion > 0 && !estimated) : cost > 0;
}

function unpriced(usage: Usage, what: string): Bill {
  // An attempt with no tokens counts as one, so that a watch on unpriced tokens sees it too.
  const hasTokens = usage.prompt + usage.completion > 0;
  return {
    usage: hasTokens ? usage : { ...usage, prompt: 1, estimated: true },
    cost: { usd: null, estimated: false, unpriced: [what] },
    isPriceEstimated: false,
  };
}
