// The spend feature leaves each attempt's cost here, so that reports can show it without loading the price list.
import { type Attempt, allAttempts, type Progress } from '../core/index.js';
import { dollars } from './spend/dollars.js';
import type { Cost } from './status/shape.js';

export type { Cost };

const costs = new WeakMap<Attempt, Cost>();

export function recordCost(attempt: Attempt, cost: Cost): void {
  costs.set(attempt, cost);
}

export const costOfAttempt = (attempt: Attempt): Cost | undefined => costs.get(attempt);

/** The cost of a request's attempts, summaries included. Undefined if it made none, or the proxy prices nothing. */
export function costOfRequest(request: Progress): Cost | undefined {
  return sumCosts(allAttempts(request).flatMap((attempt) => costs.get(attempt) ?? []));
}

export function sumCosts(parts: readonly Cost[]): Cost | undefined {
  if (parts.length <= 1) return parts[0];
  const usd = parts.reduce((sum, part) => sum + (part.usd ?? 0), 0);
  return {
    // A failed attempt costs nothing, which must not make an unpriced answer look free.
    usd: usd === 0 && parts.some((part) => part.usd === null) ? null : usd,
    estimated: parts.some(({ estimated }) => estimated),
    unpriced: [...new Set(parts.flatMap(({ unpriced }) => unpriced))],
  };
}

/** A cost in words, such as "$0.12 (an estimate), plus unpriced image generation". */
export function costInWords({ usd, estimated, unpriced }: Cost): string {
  if (usd === null) return 'unpriced';
  const missing = unpriced.map((name) => name.replaceAll('_', ' ')).join(', ');
  return `${dollars(usd)}${estimated ? ' (an estimate)' : ''}${missing && `, plus unpriced ${missing}`}`;
}
