import type { CallersAccount } from './callers-key.js';
import type { Host, HttpRequest } from './dialect.js';
import { digest } from './digest.js';
import type { Endpoint } from './endpoint.js';
import type { Reason } from './outcomes.js';
import type { Quirks } from './preset.js';

/** Where a key stands in the list that the operator wrote, from 1, and the length of that list. */
export interface KeyPlace {
  readonly number: number;
  readonly of: number;
}

export interface Key {
  /** Empty for a server that takes no key, and where there is a `credential`. */
  readonly secret: string;
  /** Stands for the key in logs, metrics and shared state. */
  readonly fingerprint: string;
  readonly credential?: Credential;
  /** Set where its list repeats a key, so that its place among the distinct ones would mislead. */
  readonly place?: KeyPlace;
  /** Set on a credential that came with a request. */
  readonly caller?: CallersAccount;
}

/** A request's final form. */
export interface Signable extends HttpRequest {
  readonly origin: string;
}

/** What a cloud gave for an `Identity`, or what a caller sent. */
export interface Credential {
  readonly secrets: readonly string[];
  /** Adds a token or a signature to the headers. Rejects with `NoCredential` if the cloud gave none. */
  authorize(request: Signable): Promise<void>;
}

/** Its message names the cause, and holds no secret. */
export class NoCredential extends Error {
  /** `isUnreachable` says that the cloud could not be asked, so the failure may pass by itself. */
  constructor(
    message: string,
    readonly isUnreachable = false,
  ) {
    super(message);
  }
}

export function keyOf(secret: string): Key {
  return { secret, fingerprint: secret ? digest(secret).slice(0, 8) : 'none' };
}

/** The distinct keys in a list. */
export function keysOf(secrets: readonly string[]): Key[] {
  const distinct = [...new Set(secrets)];
  if (distinct.length === secrets.length) return distinct.map(keyOf);
  return distinct.map((secret) => ({
    ...keyOf(secret),
    place: { number: secrets.indexOf(secret) + 1, of: secrets.length },
  }));
}

export const placeOf = ({ keys }: Provider, key: Key): KeyPlace =>
  key.place ?? { number: keys.indexOf(key) + 1, of: keys.length };

/** Stands for every caller's own credential in the config, the log and the ledger, so that none of them is named. */
export const CALLERS_KEY: Key = { secret: '', fingerprint: 'caller' };

/** Who the proxy is to a cloud. What is not given here, the cloud's library looks for in its usual places. */
export type Identity =
  | {
      kind: 'aws';
      region: string;
      service: string;
      profile?: string;
      accessKey?: { accessKeyId: string; secretAccessKey: string; sessionToken?: string };
    }
  | { kind: 'google'; file?: string; json?: string }
  | { kind: 'entra'; tenantId?: string; clientId?: string; clientSecret?: string; authorityHost?: string };

export type CloudSource = Identity & { timeoutMs: number; refreshMs: number };

export type LocalSource =
  | { kind: 'file'; path: string; refreshMs: number }
  | { kind: 'command'; argv: readonly string[]; cwd: string; timeoutMs: number; refreshMs: number };

/** Where keys that expire come from. */
export type KeySource = LocalSource | CloudSource;

export const isCloud = (source: KeySource | undefined): source is CloudSource =>
  source !== undefined && source.kind !== 'file' && source.kind !== 'command';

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
  /** `auth: caller`. It is sent the credential that came with each request, and `keys` holds only `CALLERS_KEY`. */
  readonly usesCallersKey: boolean;
  readonly keyOrder: 'round_robin' | 'in_order';
  /** Sent with every call. Names are in lower case. */
  readonly headers: Readonly<Record<string, string>>;
  /** Certificates to trust, as PEM. */
  readonly ca: string | undefined;
  readonly streamUsage: boolean;
  /** These come before the classifier's own rules. */
  readonly errorRules: readonly ErrorRule[];
  readonly limits: ProviderLimits | undefined;
}

/** An operator's word on what one of a provider's errors means. It fits an error that shows all that it names. */
export interface ErrorRule {
  readonly status?: number;
  readonly phrase?: string;
  readonly reason: Reason;
}

export interface ProviderLimits {
  readonly maxConcurrent: number | undefined;
  readonly rpm: number | undefined;
  readonly tpm: number | undefined;
}

export const mayLackVersion = ({ quirks, basePath }: Provider): boolean =>
  quirks.pathVersion !== undefined && !/\/v\d\w*$/.test(basePath);
