import { digest } from './digest.js';
import type { EndpointName, Wire } from './wire.js';

export interface Key {
  /** Empty for a server that takes no key. */
  readonly secret: string;
  /** Stands for the key in logs, metrics and shared state. */
  readonly fingerprint: string;
}

export function keyOf(secret: string): Key {
  return { secret, fingerprint: secret ? digest(secret).slice(0, 8) : 'none' };
}

/** Where keys that expire come from. */
export type KeySource =
  | { kind: 'file'; path: string; refreshMs: number }
  | { kind: 'command'; argv: readonly string[]; cwd: string; timeoutMs: number; refreshMs: number };

/** What is known of a kind of provider. */
export interface Preset {
  wire: 'openai' | 'anthropic' | 'gemini';
  /** Absent where each account has its own. */
  baseUrl?: string;
  /** The usual environment variables for its key, in order of preference. */
  keyVariables: readonly string[];
  /** It commonly runs with no key. */
  keyless?: boolean;
  endpoints: readonly EndpointName[];
  quirks: Quirks;
}

/** How an OpenAI-compatible API departs from the common ground. */
export interface Quirks {
  /** The header that carries the key, if not `Authorization: Bearer`. */
  keyHeader?: string;
  /** Its paths are Azure's: the v1 API, or deployments with an `api-version`. */
  deployments?: boolean;
  /** It takes the `developer` role and `max_completion_tokens`. */
  currentOpenAi?: boolean;
  /** Tool call ids must be nine letters and digits, or at most 40 characters. */
  toolIds?: 'nine' | 'short';
  /** What to do with thoughts in the history: drop them, or see that each assistant turn has the field. */
  reasoningFields?: 'drop' | 'require';
  /** It refuses other vendors' fields in a history. `all`: also those that OpenAI's replies and SDKs add. */
  foreignFields?: 'vendors' | 'all';
  /** It takes one system message only. */
  singleSystem?: boolean;
  /** Top-level fields that it knows by another name. */
  renames?: Readonly<Record<string, string>>;
  /** Top-level fields that it refuses, and that have no bearing on the answer. */
  drops?: readonly string[];
}

export interface Provider {
  readonly name: string;
  /** The name of its preset. */
  readonly type: string;
  readonly wire: Wire;
  readonly quirks: Quirks;
  readonly endpoints: readonly EndpointName[];
  /** `base_url`, in pieces: `https://host`, `/v1` with no trailing slash, and `?a=b` or nothing. */
  readonly origin: string;
  readonly basePath: string;
  readonly query: string;
  readonly apiVersion: string | undefined;
  /** Never empty once serving: a server that takes no key has one blank key. Replaced when `keySource` gives new ones. */
  keys: readonly Key[];
  readonly keySource: KeySource | undefined;
  readonly keyOrder: 'round_robin' | 'in_order';
  /** Sent with every call. Names are in lower case. */
  readonly headers: Readonly<Record<string, string>>;
  /** Certificates to trust, as PEM. */
  readonly ca: string | undefined;
  readonly streamUsage: boolean;
  readonly limits: ProviderLimits | undefined;
}

export interface ProviderLimits {
  readonly maxConcurrent: number | undefined;
  readonly rpm: number | undefined;
  readonly tpm: number | undefined;
}
