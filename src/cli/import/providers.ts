import { presetOf } from '../../config/providers.js';
import { compact, isVariable, respelt, type Section } from './section.js';

type Fields = Record<string, unknown>;

/** LiteLLM's prefixes that are not the names of our presets. */
const TYPES: Record<string, string> = {
  together_ai: 'together',
  ollama_chat: 'ollama',
  hosted_vllm: 'vllm',
  vertex_ai: 'vertex',
  vertex_ai_beta: 'vertex',
  bedrock_converse: 'bedrock',
  'text-completion-openai': 'openai',
  custom_openai: 'openai',
  openai_like: 'openai',
};
/** Those with no preset, whose APIs are OpenAI's. */
const ADDRESSES: Record<string, string> = {
  perplexity: 'https://api.perplexity.ai',
  cerebras: 'https://api.cerebras.ai/v1',
  fireworks_ai: 'https://api.fireworks.ai/inference/v1',
  deepinfra: 'https://api.deepinfra.com/v1/openai',
  sambanova: 'https://api.sambanova.ai/v1',
  nvidia_nim: 'https://integrate.api.nvidia.com/v1',
  scaleway: 'https://api.scaleway.ai/v1',
};
/** The variables that LiteLLM reads by itself, where ours differ. */
const IMPLIED: Record<string, Fields> = {
  azure: { base_url: '${AZURE_API_BASE}', keys: '${AZURE_API_KEY}' },
  bedrock: { region: '${AWS_REGION_NAME}' },
  vertex: { project: '${VERTEXAI_PROJECT}' },
};
const CLOUD_FIELDS: Record<string, Record<string, string>> = {
  bedrock: {
    region: 'aws_region_name',
    profile: 'aws_profile_name',
    access_key_id: 'aws_access_key_id',
    secret_access_key: 'aws_secret_access_key',
    session_token: 'aws_session_token',
  },
  vertex: { project: 'vertex_project', location: 'vertex_location', credentials: 'vertex_credentials' },
  azure: {
    api_version: 'api_version',
    tenant_id: 'tenant_id',
    client_id: 'client_id',
    client_secret: 'client_secret',
  },
};
const SECRETS = ['keys', 'secret_access_key', 'session_token', 'client_secret'];

/** LiteLLM gives each model its own address and key. Models that share them share a provider here. */
export class Providers {
  readonly byName: Record<string, Fields> = {};
  private readonly names = new Map<string, string>();

  /** The provider's name, or undefined if none can be made for this prefix. */
  add(prefix: string, params: Section, model = ''): string | undefined {
    const kind = Object.hasOwn(TYPES, prefix) ? (TYPES[prefix] as string) : prefix;
    const fields = fieldsOf(kind, params);
    if (!fields) return undefined;
    // A limit is a provider's here, and was one model's there.
    const isLimited = fields.rpm || fields.tpm || fields.max_concurrent;
    const identity = JSON.stringify([kind, fields, isLimited && model]);
    const known = this.names.get(identity);
    if (known) return known;
    let name = kind;
    for (let number = 2; Object.hasOwn(this.byName, name); number++) name = `${kind}-${number}`;
    this.names.set(identity, name);
    const type = presetOf(kind) ? kind : 'openai';
    this.byName[name] = name === type ? fields : { type, ...fields };
    if (SECRETS.some((field) => fields[field] && !isVariable(fields[field])))
      params.lose('api_key', 'A secret is written out, and was copied as it is. Move it to `.env`.');
    return name;
  }
}

function fieldsOf(kind: string, params: Section): Fields | undefined {
  const isPreset = presetOf(kind) !== undefined;
  const address =
    params.text('api_base', 'base_url', 'aws_bedrock_runtime_endpoint') ??
    (Object.hasOwn(ADDRESSES, kind) ? ADDRESSES[kind] : undefined);
  if (!isPreset && !address) return undefined;
  const organization = params.text('organization');
  const cloud = Object.entries(CLOUD_FIELDS[kind] ?? {}).map(([ours, theirs]) => [ours, params.text(theirs)]);
  const fields: Fields = {
    ...IMPLIED[kind],
    ...(Object.hasOwn(ADDRESSES, kind) && { keys: `\${${kind.toUpperCase()}_API_KEY}` }),
    ...compact({
      base_url:
        kind === 'ollama' && address && !/\/v1\/?$/.test(address)
          ? `${address.replace(/\/$/, '')}/v1`
          : address,
      keys: params.text('api_key', 'azure_ad_token'),
      ...Object.fromEntries(cloud),
      headers: compact({
        ...(respelt(params.take('extra_headers', 'headers')) as Fields),
        'OpenAI-Organization': organization,
      }),
      rpm: params.number('rpm') || undefined,
      tpm: params.number('tpm') || undefined,
      max_concurrent: params.number('max_parallel_requests') || undefined,
    }),
  };
  return fields.client_id ? compact({ ...fields, keys: undefined, auth: 'entra' }) : fields;
}
