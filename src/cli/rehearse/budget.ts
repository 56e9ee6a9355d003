import { isSelfHosted } from '../../config/catalogue.js';
import type { Target, Usage } from '../../core/index.js';
import { costOf, tariffOf } from '../../features/spend/prices/index.js';

/** A hosted model with no price is counted as a costly one, so that the limit still bounds what is spent on it. */
export const ASSUMED_PRICE = { input: 5, output: 25 };

export const hasAssumedPrice = (target: Target): boolean =>
  !isSelfHosted(target.provider) && !tariffOf(target, Date.now());

/** What these tokens cost on this target, in dollars. */
export function usdOf(target: Target, usage: Usage): number {
  const { usd } = costOf(target, usage, Date.now());
  if (usd !== null || isSelfHosted(target.provider)) return usd ?? 0;
  return (usage.prompt * ASSUMED_PRICE.input + usage.completion * ASSUMED_PRICE.output) / 1e6;
}

export class Budget {
  spentUsd = 0;

  constructor(readonly maxUsd: number) {}

  /** Whether an attempt may start that could cost this much. One that costs nothing always may. */
  covers(usd: number): boolean {
    return usd === 0 || this.spentUsd + usd <= this.maxUsd;
  }

  charge(target: Target, usage: Usage | undefined): void {
    if (usage) this.spentUsd += usdOf(target, usage);
  }
}
