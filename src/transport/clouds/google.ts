import { readFile } from 'node:fs/promises';
import { GoogleAuth } from 'google-auth-library';
import { type CloudSource, isObject, parseJson } from '../../core/index.js';
import { bearerGrant, type Grant } from './grant.js';
import { withoutSecrets } from './secrets.js';

const SCOPE = 'https://www.googleapis.com/auth/cloud-platform';

export async function signIn({
  file,
  json,
  timeoutMs,
}: Extract<CloudSource, { kind: 'google' }>): Promise<Grant> {
  const text = file ? await readFile(file, 'utf8') : json;
  // The credentials are parsed here, since the library's error for bad JSON would quote the secret text.
  const credentials = text === undefined ? undefined : parseJson(text.trim());
  if (text !== undefined && !isObject(credentials)) throw new Error('The credentials are not a JSON object.');
  try {
    const clientOptions = { transporterOptions: { timeout: timeoutMs } };
    const client = await new GoogleAuth({
      scopes: SCOPE,
      // The project is in each request's path. Given none, the library runs gcloud and asks the metadata server.
      projectId: 'unused',
      credentials: credentials as object,
      clientOptions,
    }).getClient();
    const { token } = await client.getAccessToken();
    return bearerGrant(token, client.credentials.expiry_date ?? undefined);
  } catch (error) {
    throw new Error(withoutSecrets((error as Error).message, credentials));
  }
}
