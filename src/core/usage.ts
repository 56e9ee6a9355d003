import type { Usage } from './call.js';
import type { Endpoint } from './dialect.js';
import type { Body } from './json/body.js';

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
  const sum = (kind: Exclude<keyof Usage, 'estimated'>) =>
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
