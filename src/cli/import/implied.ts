// LiteLLM reads a provider's address, key and region from variables that its config never names. The output names
// them, so that traffic goes where it went, whatever the environment was at the time of the import.
import { presetOf } from '../../config/providers.js';
import type { Fields } from './section.js';

/** Providers with no preset, whose APIs are OpenAI's. */
const ADDRESSES = new Map(
  Object.entries({
    perplexity: 'https://api.perplexity.ai',
    cerebras: 'https://api.cerebras.ai/v1',
    fireworks_ai: 'https://api.fireworks.ai/inference/v1',
    deepinfra: 'https://api.deepinfra.com/v1/openai',
    sambanova: 'https://api.sambanova.ai/v1',
    nvidia_nim: 'https://integrate.api.nvidia.com/v1',
    scaleway: 'https://api.scaleway.ai/v1',
  }),
);

/** Where they are not `PREFIX_API_BASE` alone, in LiteLLM's order. */
const ADDRESS_VARIABLES: Record<string, string[]> = {
  openai: ['OPENAI_BASE_URL', 'OPENAI_API_BASE'],
  anthropic: ['ANTHROPIC_API_BASE', 'ANTHROPIC_BASE_URL'],
  mistral: ['MISTRAL_AZURE_API_BASE', 'MISTRAL_API_BASE'],
  together: ['TOGETHER_AI_API_BASE'],
  fireworks_ai: ['FIREWORKS_API_BASE'],
  vllm: ['HOSTED_VLLM_API_BASE'],
};
const KEY_VARIABLES: Record<string, string[]> = {
  together: ['TOGETHER_API_KEY', 'TOGETHERAI_API_KEY'],
  perplexity: ['PERPLEXITYAI_API_KEY', 'PERPLEXITY_API_KEY'],
  fireworks_ai: ['FIREWORKS_API_KEY', 'FIREWORKS_AI_API_KEY'],
  vllm: ['HOSTED_VLLM_API_KEY'],
};
const CLOUDS = new Map<string, Fields>(
  Object.entries({
    azure: {
      base_url: '${AZURE_API_BASE}',
      keys: firstSet(['AZURE_OPENAI_API_KEY', 'AZURE_API_KEY']),
      api_version: '${AZURE_API_VERSION:-}',
    },
    bedrock: {
      base_url: '${AWS_BEDROCK_RUNTIME_ENDPOINT:-}',
      region: firstSet(['AWS_REGION_NAME', 'AWS_REGION']),
    },
    vertex: {
      project: '${VERTEXAI_PROJECT}',
      location: firstSet(['VERTEXAI_LOCATION', 'VERTEX_LOCATION'], ''),
      credentials: '${VERTEXAI_CREDENTIALS:-}',
    },
  }),
);

/** The first of one or two variables that is set. With no `fallback`, one must be. */
function firstSet([name, second]: readonly string[], fallback?: string): string {
  const rest = second ? firstSet([second], fallback) : fallback;
  return rest === undefined ? `\${${name}}` : `\${${name}:-${rest}}`;
}

/** A provider's settings where the config gives none. Undefined if it then has no address. */
export function impliedBy(kind: string, hasAddress: boolean): Fields | undefined {
  const preset = presetOf(kind);
  const usual = ADDRESSES.get(kind);
  if (!preset && !usual) return hasAddress ? {} : undefined;
  const prefix = kind.toUpperCase().replace(/\W/g, '_');
  const keys = KEY_VARIABLES[kind] ?? preset?.keyVariables ?? [`${prefix}_API_KEY`];
  return (
    CLOUDS.get(kind) ?? {
      base_url: firstSet(ADDRESS_VARIABLES[kind] ?? [`${prefix}_API_BASE`], usual ?? ''),
      // An in-house server may need no key. A preset that does need one says so itself.
      keys: firstSet(keys, preset ? '' : undefined),
    }
  );
}
