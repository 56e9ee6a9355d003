import type { Endpoint, Host } from './dialect.js';
import { digest } from './digest.js';
import type { Quirks } from './preset.js';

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

export interface Provider {
  readonly name: string;
  /** The name of its preset. */
  readonly type: string;
  readonly host: Host;
  readonly quirks: Quirks;
  /** As the config or the preset lists them. A target's `dialects` say what it is asked in. */
  readonly endpoints: readonly Endpoint['name'][];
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
