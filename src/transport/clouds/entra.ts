import { ClientSecretCredential, DefaultAzureCredential } from '@azure/identity';
import type { CloudSource } from '../../core/index.js';
import { bearerGrant, type Grant } from './grant.js';

const SCOPE = 'https://ai.azure.com/.default';

export async function signIn(source: Extract<CloudSource, { kind: 'entra' }>): Promise<Grant> {
  const { tenantId, clientId, clientSecret, authorityHost, timeoutMs } = source;
  // The public cloud cannot vouch for another authority, and may be out of reach from there.
  const options = authorityHost ? { authorityHost, disableInstanceDiscovery: true } : {};
  const credential =
    tenantId && clientId && clientSecret
      ? new ClientSecretCredential(tenantId, clientId, clientSecret, options)
      : new DefaultAzureCredential({ ...options, tenantId, managedIdentityClientId: clientId });
  const { token, expiresOnTimestamp } = await credential.getToken(SCOPE, {
    abortSignal: AbortSignal.timeout(timeoutMs),
  });
  return bearerGrant(token, expiresOnTimestamp);
}
