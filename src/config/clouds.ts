// Works out a cloud provider's address and how it signs in. A cloud's library reads only `process.env`, so
// its usual variables are also read here, where those in `.env` are visible.
import { readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { type Identity, isObject, type Provider, parseJson } from '../core/index.js';
import { whyUnreadable } from './files.js';
import type { Scope } from './providers.js';
import { CLOUD_KEYS, region as regionName } from './schema/cloud.js';
import type { ProviderSpec } from './schema/index.js';

export type Address = Pick<Provider, 'origin' | 'basePath' | 'query'>;

export interface Cloud {
  readonly address?: Address;
  /** Absent where the provider has keys. */
  readonly identity?: Identity;
}

export const AWS_REGION = ['AWS_REGION', 'AWS_DEFAULT_REGION'];
const PROJECT = ['GOOGLE_CLOUD_PROJECT', 'ANTHROPIC_VERTEX_PROJECT_ID', 'GCLOUD_PROJECT'];
const LOCATION = ['GOOGLE_CLOUD_LOCATION', 'CLOUD_ML_REGION'];
const BEDROCK_HOST = /\bbedrock-(?:runtime(?:-fips)?|mantle)\.([a-z\d-]+)\./;
const KEY_WAYS = ['keys', 'key', 'key_file', 'key_command'] as const;

type SpecKey = keyof ProviderSpec;

export const firstOf = (env: Scope['env'], ...names: string[]): string | undefined =>
  names.map((name) => env[name]?.trim()).find(Boolean);

/** The settings in `spec` that only a provider of this type may have. */
export function cloudKeysIn(spec: ProviderSpec, type: string): SpecKey[] {
  const keys = Object.keys(CLOUD_KEYS[type as keyof typeof CLOUD_KEYS] ?? {}) as SpecKey[];
  return keys.filter((key) => spec[key] !== undefined);
}

/**
 * Resolves a cloud provider's settings. `hasUsualKey` is true if the preset's environment variable holds a
 * key.
 */
export function cloudOf(type: string, spec: ProviderSpec, scope: Scope, hasUsualKey: boolean): Cloud {
  for (const other of Object.keys(CLOUD_KEYS).filter((other) => other !== type)) {
    for (const key of cloudKeysIn(spec, other))
      scope.report([key], `only \`type: ${other}\` takes this. Set the type, or remove it.`);
  }
  if (spec.auth === 'entra' && type !== 'azure')
    scope.report(['auth'], 'only `type: azure` takes `entra`. Set the type, or remove it.');
  if (type === 'bedrock') return bedrock(spec, scope, hasUsualKey);
  if (type === 'vertex') return vertex(spec, scope);
  return type === 'azure' ? azure(spec, scope) : {};
}

/**
 * Says whether a provider signs in with keys or by one of the `others` settings, and reports a problem if it
 * has several ways.
 */
function wayOf(spec: ProviderSpec, { report }: Scope, ...others: SpecKey[]): 'keys' | 'other' | undefined {
  const keys = KEY_WAYS.find((way) => spec[way]);
  const ways = [keys ?? [], others.filter((way) => spec[way])].flat();
  if (ways.length > 1) report([], `has ${ways.map((way) => `\`${way}\``).join(' and ')}. Keep one.`);
  return keys ? 'keys' : ways.length > 0 ? 'other' : undefined;
}

function regionIn(names: string[], { env, report }: Scope): string | undefined {
  const name = names.find((name) => firstOf(env, name));
  const { data, error } = regionName.safeParse(name && env[name]);
  if (name && error) report([], `${name} is ${error.issues[0]?.message}`);
  return data;
}

function bedrock(spec: ProviderSpec, scope: Scope, hasUsualKey: boolean): Cloud {
  const way = wayOf(spec, scope, 'profile', 'access_key_id');
  const signs = way === 'other' || (!way && !hasUsualKey);
  if (spec.base_url && !signs) return {};
  const region =
    spec.region ?? BEDROCK_HOST.exec(spec.base_url?.origin ?? '')?.[1] ?? regionIn(AWS_REGION, scope) ?? '';
  if (!region) scope.report([], 'bedrock needs a region. Set `region` or AWS_REGION, as in "us-east-1".');
  const origin = `https://bedrock-runtime.${region}.amazonaws.com`;
  const address = spec.base_url ?? { origin, basePath: '', query: '' };
  const service = address.origin.includes('bedrock-mantle.') ? 'bedrock-mantle' : 'bedrock';
  return {
    address,
    identity: signs ? { kind: 'aws', region, service, ...awsUserOf(spec, scope) } : undefined,
  };
}

function awsUserOf(spec: ProviderSpec, { env, report }: Scope) {
  const isWritten = spec.access_key_id || spec.secret_access_key || spec.session_token;
  const profile = spec.profile ?? firstOf(env, 'AWS_PROFILE');
  // As in AWS's own chain, a profile outranks the keys in the environment.
  if (profile && !isWritten) return { profile };
  const [accessKeyId, secretAccessKey, sessionToken] = (
    ['access_key_id', 'secret_access_key', 'session_token'] as const
  ).map((key) => (isWritten ? spec[key] : firstOf(env, `AWS_${key.toUpperCase()}`)));
  if (accessKeyId && secretAccessKey) return { accessKey: { accessKeyId, secretAccessKey, sessionToken } };
  if (isWritten) report([], '`access_key_id` and `secret_access_key` go together. Set both.');
  return {};
}

function vertex(spec: ProviderSpec, scope: Scope): Cloud {
  const { env, baseDir, report } = scope;
  const hasKeys = wayOf(spec, scope, 'credentials') === 'keys';
  const given = spec.credentials?.trim() ?? firstOf(env, 'GOOGLE_APPLICATION_CREDENTIALS');
  const credentials = given?.startsWith('{')
    ? { json: given }
    : given
      ? { file: resolve(baseDir, given) }
      : {};
  const identity = hasKeys ? undefined : ({ kind: 'google', ...credentials } as const);
  if (/\/projects\/[^/]+\/locations\/[^/]+$/.test(spec.base_url?.basePath ?? '')) return { identity };

  const location = spec.location ?? regionIn(LOCATION, scope) ?? 'global';
  let project = spec.project ?? firstOf(env, ...PROJECT);
  let cause = '';
  try {
    project ??= projectIn(
      credentials.json ?? (credentials.file ? readFileSync(credentials.file, 'utf8') : ''),
    );
  } catch (error) {
    cause = ` Its credentials do not name one: ${whyUnreadable(error)}.`;
  }
  if (!project) report([], `vertex needs a project. Set \`project\` or ${PROJECT[0]}.${cause}`);
  const {
    origin = `https://${vertexHost(location)}`,
    basePath: above = '',
    query = '',
  } = spec.base_url ?? {};
  const root = /\/v\d\w*$/.test(above) ? above : `${above}/v1`;
  const basePath = `${root}/projects/${encodeURIComponent(project ?? '')}/locations/${location}`;
  return { address: { origin, basePath, query }, identity };
}

function projectIn(credentials: string): string | undefined {
  const json = parseJson(credentials.trim());
  const project = isObject(json) && (json.project_id ?? json.quota_project_id);
  return typeof project === 'string' ? project : undefined;
}

function vertexHost(location: string): string {
  if (location === 'global') return 'aiplatform.googleapis.com';
  const isMultiRegion = location === 'us' || location === 'eu';
  return isMultiRegion
    ? `aiplatform.${location}.rep.googleapis.com`
    : `${location}-aiplatform.googleapis.com`;
}

function azure(spec: ProviderSpec, scope: Scope): Cloud {
  if (spec.auth !== 'entra') {
    for (const key of cloudKeysIn(spec, 'azure'))
      scope.report([key], 'needs `auth: entra`. Add that, or remove this.');
    return {};
  }
  wayOf(spec, scope, 'auth');
  const [tenantId, clientId, clientSecret] = (['tenant_id', 'client_id', 'client_secret'] as const).map(
    (key) => spec[key] ?? firstOf(scope.env, `AZURE_${key.toUpperCase()}`),
  );
  if (spec.client_secret && !(tenantId && clientId))
    scope.report(['client_secret'], 'needs a `tenant_id` and a `client_id`. Set both.');
  const authorityHost = firstOf(scope.env, 'AZURE_AUTHORITY_HOST');
  return { identity: { kind: 'entra', tenantId, clientId, clientSecret, authorityHost } };
}
