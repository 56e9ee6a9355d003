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

export interface Client extends Allowance {
  readonly name: string;
  /** The first of `keys`. Empty only for the anonymous client. */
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

/** Tells callers apart: by their client, or by their token where there are no client keys. Never log or store it. */
export const callerOf = ({ client, token }: Pick<Call, 'client' | 'token'>): string =>
  client.name === ANONYMOUS.name && !client.key ? token : client.name;
