import { presetOf } from '../../config/providers.js';
import { impliedBy } from './implied.js';
import { compact, type Fields, respelt, type Section } from './section.js';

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

interface Traits {
  readonly rpm?: number;
  readonly tpm?: number;
  /** The model is asked at Bedrock's Mantle address. */
  readonly isMantle?: boolean;
}

/** The name of our preset for one of LiteLLM's prefixes, where there is one. */
export const kindOf = (prefix: string): string =>
  Object.hasOwn(TYPES, prefix) ? (TYPES[prefix] as string) : prefix;

/** LiteLLM gives each model its own address and key. Models that share them share a provider here. */
export class Providers {
  readonly byName: Record<string, Fields> = {};
  private readonly names = new Map<string, string>();

  /** `enforcesRates` says whether LiteLLM took a model's `rpm` and `tpm` as limits, and not only as weights. */
  constructor(private readonly enforcesRates: boolean) {}

  /** The provider's name, or undefined if none can be made for this prefix. */
  add(prefix: string, params: Section, { rpm, tpm, isMantle }: Traits = {}): string | undefined {
    const kind = kindOf(prefix);
    const own = fieldsOf(kind, params, isMantle);
    if (!own) return undefined;
    const max_concurrent = params.number('max_parallel_requests') || undefined;
    const limits = compact({ rpm: rpm || undefined, tpm: tpm || undefined, max_concurrent });
    if ((rpm || tpm) && !this.enforcesRates)
      params.note(
        rpm ? 'rpm' : 'tpm',
        'It still shares the load, and is now also a limit on its provider. Remove it there if it was only a weight.',
      );
    const fields = { ...own, ...limits };
    // A limit is a provider's here, and was one deployment's there.
    const identity = JSON.stringify([kind, fields, limits && params.path]);
    const known = this.names.get(identity);
    if (known) return known;
    let name = kind;
    for (let number = 2; Object.hasOwn(this.byName, name); number++) name = `${kind}-${number}`;
    this.names.set(identity, name);
    const type = presetOf(kind) ? kind : 'openai';
    this.byName[name] = name === type ? fields : { type, ...fields };
    params.noteSecrets(SECRETS.map((field) => own[field]));
    return name;
  }
}

function fieldsOf(kind: string, params: Section, isMantle = false): Fields | undefined {
  const address = params.text('api_base', 'base_url', 'aws_bedrock_runtime_endpoint');
  const implied = impliedBy(kind, address !== undefined);
  if (!implied) return undefined;
  if (kind === 'vertex' && !params.has('vertex_location'))
    params.note('vertex_location', 'It is not set. Without VERTEXAI_LOCATION, requests now go to `global`.');
  const organization = params.text('organization');
  const cloud = Object.entries(CLOUD_FIELDS[kind] ?? {}).map(([ours, theirs]) => [ours, params.text(theirs)]);
  const fields: Fields = {
    ...implied,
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
    }),
  };
  if (isMantle && !address) fields.base_url = `https://bedrock-mantle.${fields.region}.api.aws`;
  return fields.client_id ? compact({ ...fields, keys: undefined, auth: 'entra' }) : fields;
}
