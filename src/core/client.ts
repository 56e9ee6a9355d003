import { hash } from 'node:crypto';
import type { Call } from './call.js';
import { type HeaderMap, headerOf } from './failure.js';

/** The API key in a request's headers, wherever OpenAI's, Anthropic's or Azure's clients put it. */
export function keyIn(headers: HeaderMap): string {
  const bearer = headerOf(headers, 'authorization')?.replace(/^bearer\s+/i, '');
  return bearer ?? headerOf(headers, 'x-api-key') ?? headerOf(headers, 'api-key') ?? '';
}

export const HASH_PREFIX = /^sha256:/i;

export const hashOfKey = (key: string): string => hash('sha256', key);

/** The hash of a key in a config, which may be written as its hash already. */
export const hashOfWritten = (written: string): string =>
  HASH_PREFIX.test(written) ? written.replace(HASH_PREFIX, '').toLowerCase() : hashOfKey(written);

export interface Budget {
  readonly usd: number;
  readonly per: 'day' | 'week' | 'month';
}

/** What a client, or one of its end users, may use. */
export interface Allowance {
  readonly rpm?: number;
  readonly tpm?: number;
  readonly budget?: Budget;
}

/** The end user that a signed token proves. */
export interface Subject {
  readonly user: string;
  /** The token's own budget, which holds as well as that of `perUser`. */
  readonly budget: Budget | undefined;
}

/** How a client's signed tokens are checked: by `secrets`, or else by the keys at `keySetUrl`. */
export interface TokenSettings {
  readonly secrets: readonly string[];
  readonly keySetUrl: string | undefined;
  readonly issuer: string | undefined;
  readonly audience: string | undefined;
}

export interface Client extends Allowance {
  readonly name: string;
  /** The first of `keys`. Empty if it has none. */
  readonly key: string;
  /** As written: each a key, or its hash as `sha256:HEX`. */
  readonly keys: readonly string[];
  /** The time of day from which its keys are refused. */
  readonly expiresAt?: number;
  /** It may ask for `provider/model`. */
  readonly direct: boolean;
  /** The routes it may use; all of them if undefined. */
  readonly routes: readonly string[] | undefined;
  /** It may make the calls that belong to one account. */
  readonly passthrough: boolean;
  readonly perUser?: Allowance;
  readonly jwt?: TokenSettings;
  /** The end users who are refused. */
  readonly blocked?: ReadonlySet<string>;
  /** Set on the copy of a client that a signed token stands for, whose other fields the token may have narrowed. */
  readonly subject?: Subject;
}

/** A client's `routes` also bound the requests that the proxy makes for its sake. */
export const mayUseRoute = ({ routes }: Client, name: string): boolean => routes?.includes(name) ?? true;

/** Everyone, when no client keys are configured. */
export const ANONYMOUS: Client = {
  name: 'anonymous',
  key: '',
  keys: [],
  direct: true,
  routes: undefined,
  passthrough: true,
};

/** A client's name for logs and reports. The anonymous client has none. */
export const nameOfClient = ({ name, key, jwt }: Client): string | undefined =>
  key || jwt ? name : undefined;

/** Names one end user of one client. */
export const userId = (client: string, user: string): string => `${client}\0${user}`;

/** Whose data a request may see: that of its signed token's end user, or else its client's. */
export const tenantOf = ({ name, subject }: Client): string => (subject ? userId(name, subject.user) : name);

type Sender = Pick<Call, 'client' | 'token'>;

/** Whose share of the proxy a request uses: its client's, or its key's where there are no clients. Never log or store it. */
export const holderOf = ({ client, token }: Sender): string =>
  client.name === ANONYMOUS.name ? (nameOfClient(client) ?? token) : client.name;

/** Tells callers apart. It is `holderOf`, except that each signed token's end user is a caller. Never log or store it. */
export const callerOf = (sender: Sender): string =>
  sender.client.subject ? tenantOf(sender.client) : holderOf(sender);
