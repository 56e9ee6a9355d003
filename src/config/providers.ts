import { readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { hostOf } from '../../providers/hosts/index.js';
import { CREDENTIAL_HEADERS } from '../../providers/logins.js';
import { PRESETS } from '../../providers/presets.js';
import {
  CALLERS_KEY,
  type DialectName,
  type Identity,
  isConversational,
  type KeySource,
  keysOf,
  type Preset,
  type Provider,
} from '../core/index.js';
import { type Address, AWS_REGION, cloudKeysIn, cloudOf, firstOf } from './clouds.js';
import { whyUnreadable } from './files.js';
import { nearest, type Report, suggest } from './problems.js';
import type { ProviderSpec } from './schema/index.js';
import { baseUrl, writtenKeys } from './values.js';
import type { Env } from './variables.js';

/**
 * What resolving any part of a config needs: the variables, the base for paths, and a way to report
 * problems.
 */
export interface Scope {
  readonly env: Env;
  readonly baseDir: string;
  readonly report: Report;
}

export const PRESET_NAMES = Object.keys(PRESETS);
/**
 * A config may use these names for a plain OpenAI-compatible server, so with a `base_url` the name alone does not
 * choose the preset.
 */
const AMBIGUOUS_NAMES = ['bedrock', 'vertex', 'zai', 'kimi', 'chatgpt'];
const HOSTED_NAMES = PRESET_NAMES.filter(
  (name) => !PRESETS[name]?.keyless && !AMBIGUOUS_NAMES.includes(name),
);
const AZURE_ENDPOINT = 'AZURE_OPENAI_ENDPOINT';

export const presetOf = (name: string): Preset | undefined =>
  PRESET_NAMES.includes(name) ? PRESETS[name] : undefined;

export function keyVariableOf(preset: Preset, env: Env): string | undefined {
  return preset.keyVariables
    .flatMap((name) => [name, `${name}S`])
    .find((name) => /[^\s,]/.test(env[name] ?? ''));
}

/** The presets that the environment's variables are enough to set up, with no config file. */
export function presetsIn(env: Env): string[] {
  const keyed = PRESET_NAMES.filter((name) => keyVariableOf(PRESETS[name] as Preset, env));
  const ready = keyed.filter(
    (name) =>
      PRESETS[name]?.baseUrl ||
      (name === 'azure' && env[AZURE_ENDPOINT]) ||
      (name === 'bedrock' && firstOf(env, ...AWS_REGION)),
  );
  // A lone provider gets the route `*`. A key that is often set for another program must not take that route away.
  const usual = ready.filter((name) => !AMBIGUOUS_NAMES.includes(name));
  return usual.length === 1 ? usual : [...usual, ...ready.filter((name) => !usual.includes(name))];
}

function typeOf(name: string, spec: ProviderSpec, { report }: Scope): string | undefined {
  if (spec.type) return spec.type;
  const meansPreset = cloudKeysIn(spec, name).length > 0 || spec.auth === 'caller';
  if (AMBIGUOUS_NAMES.includes(name) && spec.base_url && !meansPreset) return 'openai';
  if (presetOf(name)) return name;
  if (!spec.base_url) {
    report(
      [],
      `no preset has this name. ${suggest(name, PRESET_NAMES)} Or give it a \`type\` or a \`base_url\`.`,
    );
    return undefined;
  }
  // A misspelt "anthropic" would otherwise be spoken to in the wrong format.
  const near = name.length > 3 && nearest(name, HOSTED_NAMES);
  if (near)
    report(
      [],
      `the name is close to the preset "${near}". Add \`type: ${near}\`, or the type that you mean.`,
    );
  return 'openai';
}

function addressOf(type: string, preset: Preset, spec: ProviderSpec, { env, report }: Scope): Address {
  const address = spec.base_url ?? baseUrl.safeParse(preset.baseUrl ?? env[AZURE_ENDPOINT]).data;
  if (address) return atRoot(address, preset);
  report(
    [],
    `${type} has no address of its own. Set \`base_url\` or ${AZURE_ENDPOINT} to your resource's https URL.`,
  );
  return { origin: '', basePath: '', query: '' };
}

/**
 * Adds the API's version to a bare `base_url` on the vendor's own host. Any other host may not want it, so
 * its URL is tried as written first.
 */
function atRoot(address: Address, { wire, baseUrl, quirks: { pathVersion } }: Preset): Address {
  if (pathVersion && baseUrl === address.origin + pathVersion && !address.basePath)
    return { ...address, basePath: pathVersion };
  // Google's OpenAI-compatible address is its own API's plus `/openai`. The proxy speaks Gemini's own API,
  // so that is removed.
  return wire === 'gemini'
    ? { ...address, basePath: address.basePath.replace(/(?<=\/v\d\w*)\/openai$/, '') }
    : address;
}

function keySourceOf(
  spec: ProviderSpec,
  identity: Identity | undefined,
  { baseDir, report }: Scope,
): KeySource | undefined {
  const { key_file: file, key_command: argv, key_refresh: refreshMs, key_timeout: timeoutMs } = spec;
  const ways = (['keys', 'key', 'key_file', 'key_command'] as const).filter((way) => spec[way]);
  if (ways.length > 1) report([], `has ${ways.map((way) => `\`${way}\``).join(' and ')}. Keep one.`);
  const timing = { timeoutMs: timeoutMs ?? 10_000, refreshMs: refreshMs ?? 300_000 };
  if (identity) return { ...identity, ...timing };
  if (argv) return { kind: 'command', argv, cwd: baseDir, ...timing };
  if (file) return { kind: 'file', path: resolve(baseDir, file), refreshMs: refreshMs ?? 60_000 };
  if (refreshMs || timeoutMs)
    report(
      [],
      '`key_refresh` and `key_timeout` need a `key_file` or a `key_command`. Add one, or remove them.',
    );
  return undefined;
}

function secretsOf(type: string, preset: Preset, spec: ProviderSpec, { env, report }: Scope): string[] {
  const written = spec.keys ?? spec.key;
  if (written?.length) return written;
  // The usual variable holds a key for the preset's own host, and must reach no other.
  const isElsewhere =
    preset.baseUrl && spec.base_url && spec.base_url.origin !== new URL(preset.baseUrl).origin;
  const variable = isElsewhere || written ? undefined : keyVariableOf(preset, env);
  if (variable) {
    const { data, error } = writtenKeys.safeParse(env[variable]);
    if (error) report([], `${variable} ${error.issues[0]?.message}`);
    return data ?? [];
  }
  if (isElsewhere || preset.keyless) return [''];
  report(
    [],
    written
      ? '`keys` is empty. Put a key in it.'
      : `there is no key for ${type}. Set ${preset.keyVariables[0]} in the environment or in .env, or give the provider \`keys\`.`,
  );
  return [];
}

const OWN_CREDENTIALS = [
  'keys',
  'key',
  'key_file',
  'key_command',
  'profile',
  'access_key_id',
  'credentials',
] as const;

/** Whether a provider is sent its callers' credentials. One that is must have none of its own. */
function usesCallersKeyOf(type: string, preset: Preset, spec: ProviderSpec, { report }: Scope): boolean {
  if (preset.isPlan && spec.auth === 'key')
    report(
      ['auth'],
      `${type} takes only the caller's own login. Remove this, or use \`type: openai\` with a key.`,
    );
  if (spec.auth !== 'caller' && !preset.isPlan) return false;
  const headers = Object.keys(spec.headers ?? {}).filter((name) => CREDENTIAL_HEADERS.includes(name));
  const paths = [
    ...OWN_CREDENTIALS.filter((name) => spec[name]).map((name) => [name]),
    ...headers.map((name) => ['headers', name]),
  ];
  for (const path of paths)
    report(
      path,
      "this provider is sent the caller's own credential (`auth: caller`), so it takes none here. To fall back on a key, give it to a second provider.",
    );
  return true;
}

function certificatesOf(ca: string, { baseDir, report }: Scope): string | undefined {
  try {
    const pem = ca.includes('-----BEGIN') ? ca : readFileSync(resolve(baseDir, ca), 'utf8');
    if (pem.includes('-----BEGIN CERTIFICATE-----')) return pem;
    report(['ca'], 'holds no certificate. Give one in PEM, which starts with "-----BEGIN CERTIFICATE-----".');
  } catch (error) {
    report(['ca'], `${whyUnreadable(error)}. Give the path of a PEM file, from the config's folder.`);
  }
  return undefined;
}

/** Anthropic and Gemini have one dialect each, whatever a config calls their endpoint for conversations. */
export function dialectsOf({ type }: Provider, endpoints: Provider['endpoints']): DialectName[] {
  // Vertex's Gemini models answer what a config calls `chat`.
  if (type === 'vertex' && endpoints.includes('chat')) return [...endpoints, 'gemini'];
  const own = type === 'anthropic' ? 'messages' : type === 'gemini' ? 'gemini' : undefined;
  return [...new Set(endpoints.map((name) => (isConversational(name) ? (own ?? name) : name)))];
}

/** Problems are reported by their path within the provider. */
export function resolveProvider(name: string, spec: ProviderSpec, scope: Scope): Provider | undefined {
  const type = typeOf(name, spec, scope);
  const preset = type && presetOf(type);
  if (!preset) return undefined;
  const usesCallersKey = usesCallersKeyOf(type, preset, spec, scope);
  const hasKey = usesCallersKey || keyVariableOf(preset, scope.env) !== undefined;
  const { address, identity } = cloudOf(type, spec, scope, hasKey);
  const keySource = usesCallersKey ? undefined : keySourceOf(spec, identity, scope);
  const ownKeys = () => (keySource ? [] : keysOf(secretsOf(type, preset, spec, scope)));
  const { max_concurrent: maxConcurrent, rpm, tpm } = spec;
  return {
    name,
    type,
    host: hostOf(type),
    quirks: preset.quirks,
    endpoints: spec.endpoints ?? preset.endpoints,
    ...(address ?? addressOf(type, preset, spec, scope)),
    apiVersion: spec.api_version,
    keys: usesCallersKey ? [CALLERS_KEY] : ownKeys(),
    keySource,
    usesCallersKey,
    keyOrder: spec.key_order ?? 'round_robin',
    headers: spec.headers ?? {},
    ca: spec.ca && certificatesOf(spec.ca, scope),
    streamUsage: spec.stream_usage ?? false,
    errorRules: spec.errors ?? [],
    limits: maxConcurrent || rpm || tpm ? { maxConcurrent, rpm, tpm } : undefined,
  };
}
