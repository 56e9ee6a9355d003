import { randomBytes } from 'node:crypto';
import { loadClients } from '../config/load.js';
import { ConfigError } from '../config/problems.js';
import { budget as budgetSchema } from '../config/schema/client.js';
import { duration, splitList } from '../config/values.js';
import { type Budget, type Client, hashOfKey } from '../core/index.js';

export interface KeyOptions {
  /** The end user to sign a token for. */
  sign?: string;
  client?: string;
  expires?: string;
  routes?: string;
  budget?: string;
  config?: string;
}

/** Prints a new key and its hash, or with `sign` a signed token. It keeps neither. */
export async function key(options: KeyOptions): Promise<void> {
  if (options.sign !== undefined) return console.log(await signedToken(options.sign, options));
  const [stray] = Object.keys(options);
  if (stray) throw new ConfigError(`--${stray} is for a signed token. Add --sign USER.`);
  // Some tools refuse a key that does not start with `sk-`.
  const secret = `sk-${randomBytes(24).toString('hex')}`;
  console.log(`key:  ${secret}\nhash: sha256:${hashOfKey(secret)}`);
  console.error("Give the key to its user, and put the hash in a client's `keys` or in `admin_key`.");
}

async function signedToken(user: string, options: KeyOptions): Promise<string> {
  const { data: lifeMs } = duration.safeParse(options.expires ?? '1h');
  if (!lifeMs) throw new ConfigError('--expires takes a duration, such as 15m or 30d.');
  const config = await loadClients({ file: options.config });
  const client = signerAmong(config.clients, options.client);
  const { secrets: [secret = ''] = [], issuer, audience } = client.jwt ?? {};
  const claims = {
    sub: user,
    exp: Math.ceil((Date.now() + lifeMs) / 1000),
    iss: issuer,
    aud: audience,
    routes: options.routes === undefined ? undefined : splitList(options.routes),
    budget: options.budget === undefined ? undefined : budgetIn(options.budget),
  };

  const [{ SignJWT }, { narrowed }] = await Promise.all([
    import('jose'),
    import('../features/tokens/claims.js'),
  ]);
  const holder = narrowed(client, claims, config);
  if ('status' in holder) throw new ConfigError(holder.message);
  const outside = claims.routes?.find((name) => !holder.routes?.includes(name));
  if (outside) throw new ConfigError(`The client "${client.name}" may not use the route "${outside}".`);
  return new SignJWT(claims).setProtectedHeader({ alg: 'HS256' }).sign(Buffer.from(secret));
}

function signerAmong(clients: readonly Client[], name: string | undefined): Client {
  const signers = clients.filter(({ jwt }) => jwt?.secrets.length);
  const [client, another] = signers.filter((signer) => name === undefined || signer.name === name);
  if (another) throw new ConfigError('Several clients have a `jwt` secret. Choose one with --client.');
  if (client) return client;
  const who = name === undefined ? 'No client' : `No client named "${name}"`;
  throw new ConfigError(`${who} in the config has \`jwt: { secret }\` to sign with.`);
}

function budgetIn(written: string): Budget {
  const [, usd, per] = /^\$?([\d.]+)\/(\w+)$/.exec(written) ?? [];
  const { data } = budgetSchema.safeParse({ usd: Number(usd), per });
  if (data) return data;
  throw new ConfigError('--budget takes dollars and a day, week or month, such as 5/month.');
}
