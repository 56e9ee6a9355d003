import type { Endpoint, Target, Usage } from '../../core/index.js';
import { costOf } from './prices.js';

export interface Bill {
  readonly usage: Usage | undefined;
  /** Undefined where the cost cannot be known. */
  readonly usd: number | undefined;
}

const NOTHING: Bill = { usage: undefined, usd: 0 };

export const isFree = ({ price }: Target): boolean => price?.input === 0 && price.output === 0;

/** What an attempt cost. */
export function billOf(endpoint: Endpoint, target: Target, usage: Usage | undefined, at: number): Bill {
  if (!usage || endpoint.free) return NOTHING;
  if (!endpoint.unpriced) return { usage, usd: costOf(target, usage, at) };
  // The list has the price of text, which is not that of audio or an image.
  const hasTokens = usage.prompt + usage.completion > 0;
  const isKnown = target.price ? isFree(target) || (hasTokens && !usage.estimated) : (usage.cost ?? 0) > 0;
  if (isKnown) return { usage, usd: costOf(target, usage, at) };
  // Sums show what is unpriced by its tokens, so a call with none would look free.
  return { usage: hasTokens ? usage : { ...usage, prompt: 1, estimated: true }, usd: undefined };
}
