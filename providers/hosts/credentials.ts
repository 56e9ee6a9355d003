// A header that is already set came from the provider's `headers` in the config, and is not replaced.

type Headers = Record<string, string>;

/** Later versions refuse `temperature` on every model. */
export const ANTHROPIC_VERSION = '2023-06-01';
const OAUTH_BETA = 'oauth-2025-04-20';

export function addBearer(headers: Headers, secret: string): void {
  if (secret) headers.authorization ??= `Bearer ${secret}`;
}

/** A key goes in the vendor's own header. A token is taken only as a bearer. */
export function addKey(headers: Headers, name: string, secret: string, isToken: boolean): void {
  if (isToken) addBearer(headers, secret);
  else if (secret) headers[name] ??= secret;
}

export function addAnthropicKey(headers: Headers, secret: string): void {
  const isToken = secret.startsWith('sk-ant-oat');
  addKey(headers, 'x-api-key', secret, isToken);
  const betas = headers['anthropic-beta'];
  if (isToken && !betas?.includes(OAUTH_BETA))
    headers['anthropic-beta'] = betas ? `${betas},${OAUTH_BETA}` : OAUTH_BETA;
}
