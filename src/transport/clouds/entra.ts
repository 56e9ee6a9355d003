import { ClientSecretCredential, DefaultAzureCredential } from '@azure/identity';
import type { CloudSource } from '../../core/index.js';
import { bearerGrant, type Grant } from './grant.js';

/** Each sovereign cloud has an audience of its own, which is told by the domain of its authority. */
export function scopeFor(authorityHost = ''): string {
  const domain = /\.(us|cn)\/?$/.exec(authorityHost)?.[1];
  return `https://${domain ? `cognitiveservices.azure.${domain}` : 'ai.azure.com'}/.default`;
}

export async function signIn(source: Extract<CloudSource, { kind: 'entra' }>): Promise<Grant> {
  const { tenantId, clientId, clientSecret, authorityHost, timeoutMs } = source;
  // The public cloud cannot vouch for another authority, and may be out of reach from there.
  const options = authorityHost ? { authorityHost, disableInstanceDiscovery: true } : {};
  const credential =
    tenantId && clientId && clientSecret
      ? new ClientSecretCredential(tenantId, clientId, clientSecret, options)
      : new DefaultAzureCredential({ ...options, tenantId, managedIdentityClientId: clientId });
  const { token, expiresOnTimestamp } = await credential.getToken(scopeFor(authorityHost), {
    abortSignal: AbortSignal.timeout(timeoutMs),
  });
  return bearerGrant(token, expiresOnTimestamp);
}
