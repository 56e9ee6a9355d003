import { createHash, createHmac, type Hash, type Hmac } from 'node:crypto';
import { parse } from 'node:querystring';
import { defaultProvider } from '@aws-sdk/credential-provider-node';
import { SignatureV4 } from '@smithy/signature-v4';
import type { CloudSource, Signable } from '../../core/index.js';
import type { Grant } from './grant.js';

type Source = Extract<CloudSource, { kind: 'aws' }>;

// A caller's headers are not signed. If a proxy on the way changed one, AWS would refuse the key, for every caller.
const SIGNED_HEADER = /^(?:host$|content-type$|x-amzn?-(?!trace))/;

/** Node's hash, as the signer wants it. */
class Sha256 {
  private readonly hash: Hash | Hmac;

  constructor(secret?: unknown) {
    this.hash = secret ? createHmac('sha256', secret as Buffer) : createHash('sha256');
  }

  update(bytes: Uint8Array): void {
    this.hash.update(bytes);
  }

  async digest(): Promise<Uint8Array> {
    return this.hash.digest();
  }
}

export async function signIn(source: Source): Promise<Grant> {
  const { region, service } = source;
  const credentials: Awaited<ReturnType<typeof fromChain>> = source.accessKey ?? (await fromChain(source));
  const { accessKeyId, secretAccessKey, sessionToken, expiration } = credentials;
  const signer = new SignatureV4({ credentials, region, service, sha256: Sha256 });
  return {
    secrets: [secretAccessKey, accessKeyId, sessionToken ?? []].flat(),
    expiresAt: expiration?.getTime(),
    async authorize(request) {
      Object.assign(request.headers, (await signer.sign(toSign(request))).headers);
    },
  };
}

function fromChain({ profile, region, timeoutMs }: Source) {
  const requestHandler = { requestTimeout: timeoutMs, throwOnRequestTimeout: true };
  return defaultProvider({
    profile,
    ignoreCache: true,
    clientConfig: { requestHandler },
    parentClientConfig: { region },
  })();
}

function toSign({ method = 'POST', origin, path: target, headers, body }: Signable) {
  const { protocol, hostname, host } = new URL(origin);
  const [path = '', query = ''] = target.split(/\?(.*)/);
  const signed = Object.fromEntries(Object.entries(headers).filter(([name]) => SIGNED_HEADER.test(name)));
  return {
    ...{ method, protocol, hostname, path },
    query: parse(query) as Record<string, string | string[]>,
    headers: { host, ...signed, 'x-amz-content-sha256': digestOf(body) },
  };
}

/** Hashes a body part by part, so that a large body is not copied. */
function digestOf(body: Signable['body']): string {
  const hash = createHash('sha256');
  for (const part of [body].flat()) hash.update(part);
  return hash.digest('hex');
}
