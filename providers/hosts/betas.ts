// A cloud refuses the whole request for one beta that it does not know, and clients send many by habit.
// A field that depends on a beta which is left out here is refused, so no meaning is lost silently.
import type { Provider } from '../../src/core/index.js';

const ON_BOTH = [
  ...['compact', 'computer-use', 'context-1m', 'context-management', 'dangerous-tool-use'],
  ...['interleaved-thinking', 'thinking-binding-controls', 'thinking-display-updates', 'tool-search-tool'],
];
export const BEDROCK_BETAS = new Set([
  ...ON_BOTH,
  ...['effort', 'fine-grained-tool-streaming', 'output-128k', 'token-efficient-tools', 'tool-examples'],
  ...['mid-conversation-output-config', 'mid-conversation-tool-changes'],
]);
export const VERTEX_BETAS = new Set([...ON_BOTH, 'per-turn-control', 'web-search']);

const CLOUD_NAMES = new Map([['advanced-tool-use-2025-11-20', 'tool-search-tool-2025-10-19']]);
const DATE = /-\d{4}-\d\d-\d\d$/;

/** Takes the betas out of the headers, and gives those to send. The provider's own `headers` are not sifted. */
export function takeBetas(
  headers: Record<string, string>,
  provider: Provider,
  known: ReadonlySet<string>,
): string[] {
  const asked = (headers['anthropic-beta'] ?? '').split(',').flatMap((beta) => beta.trim() || []);
  delete headers['anthropic-beta'];
  if (provider.headers['anthropic-beta'] !== undefined) return asked;
  const renamed = new Set(asked.map((beta) => CLOUD_NAMES.get(beta) ?? beta));
  return [...renamed].filter((beta) => known.has(beta.replace(DATE, '')));
}

export function siftBetas(...given: Parameters<typeof takeBetas>): void {
  const betas = takeBetas(...given);
  if (betas.length > 0) given[0]['anthropic-beta'] = betas.join(',');
}
