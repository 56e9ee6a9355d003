import type { Usage } from './call.js';
import type { Endpoint } from './endpoint.js';
import type { Body } from './json/body.js';

/** What a reply says, besides its counts of tokens, that bears on its price. */
export interface BillingTerms {
  /** The service tier, in lower case, unless it is the standard one. */
  readonly tier?: string;
  /** The model ran in Claude's fast mode. */
  readonly isFast?: boolean;
  /** The model ran only in the United States, at the caller's request. */
  readonly isUsOnly?: boolean;
  /** The model that used these tokens, where it is not the one that was asked for. */
  readonly model?: string;
  /** How many of the tokens are audio. */
  readonly audio?: { readonly prompt: number; readonly completion: number };
  /** The hosted tools that are billed by use, such as `web_search`, and how often each was used. */
  readonly tools?: readonly (readonly [name: string, uses: number])[];
  /** Further work that the provider did and bills, such as a compaction. Its tokens are not in the counts. */
  readonly sideTurns?: readonly Usage[];
  /** The work goes on in the background, so the counts are not yet known. */
  readonly isPending?: boolean;
}

export function estimatedUsage(prompt: number, completion: number): Usage {
  return {
    prompt,
    completion: Math.ceil(completion),
    cached: 0,
    cacheWrite: 0,
    reasoning: 0,
    estimated: true,
  };
}

export function sumUsage(usages: readonly Usage[]): Usage {
  if (usages.length === 1) return usages[0] as Usage;
  const sum = (kind: Exclude<keyof Usage, 'estimated' | keyof BillingTerms>) =>
    usages.reduce((total, usage) => total + (usage[kind] ?? 0), 0);
  return {
    prompt: sum('prompt'),
    completion: sum('completion'),
    cached: sum('cached'),
    cacheWrite: sum('cacheWrite'),
    reasoning: sum('reasoning'),
    estimated: usages.some(({ estimated }) => estimated),
  };
}

/** What a call counts against a limit of tokens a minute, until its usage is known. */
export function tokensWanted(endpoint: Endpoint, body: Body): number {
  return body.roughTokens + Math.max(0, endpoint.summary(body).maxTokens ?? 0);
}
