import { decodeJwt, errors, type JWTPayload, type JWTVerifyGetKey, jwtVerify } from 'jose';
import { LRUCache } from 'lru-cache';
import {
  type Client,
  type Config,
  type ErrorResponse,
  hashOfKey,
  type TokenSettings,
} from '../../core/index.js';
import { wallTime } from '../../transport/clock.js';
import { badToken, narrowed } from './claims.js';
import { type KeySet, KeySetUnavailable, RETRY_MS } from './key-set.js';

// The config decides between the two lists, so a token cannot have a public key taken for a secret.
const WITH_SECRET = ['HS256', 'HS384', 'HS512'];
const WITH_KEY_SET = ['RS', 'PS', 'ES']
  .flatMap((family) => [256, 384, 512].map((bits) => family + bits))
  .concat('EdDSA', 'Ed25519');

const MAX_REMEMBERED = 10_000;
/** A token is checked again after this long, since its key may have left the key set. */
const REMEMBERED_MS = 60_000;
/** The issuer's clock may be a little ahead of ours, which matters to `nbf`. */
const CLOCK_SKEW_S = 30;
const MAX_AUDIENCES = 10;

const UNKNOWN_SIGNER = badToken("no client's `jwt` matches its signature, issuer and audience");
const UNAVAILABLE: ErrorResponse = {
  status: 503,
  code: 'key_set_unavailable',
  message:
    "The signed token cannot be checked, because its issuer's keys cannot be fetched. Try again shortly.",
  retryAfterMs: RETRY_MS,
};

const groupOf = (issuer: unknown, audience: unknown) => JSON.stringify([issuer, audience]);

/** Finds the client that a signed token stands for under one config. Whether it has expired is left to `Access`. */
export class Verifier {
  private readonly byGroup = new Map<string, Client[]>();
  private readonly remembered = new LRUCache<string, { client: Client; until: number }>({
    max: MAX_REMEMBERED,
  });

  constructor(
    private readonly config: Config,
    private readonly keySetAt: (url: string) => KeySet,
    private readonly clock: () => number,
  ) {
    for (const client of config.clients) {
      if (!client.jwt) continue;
      const group = groupOf(client.jwt.issuer, client.jwt.audience);
      this.byGroup.set(group, [...(this.byGroup.get(group) ?? []), client]);
    }
  }

  verify(token: string): Client | Promise<Client | ErrorResponse> {
    const hash = hashOfKey(token);
    const known = this.remembered.get(hash);
    if (known && known.until > this.clock()) return known.client;
    return this.check(token).then((client) => {
      if (!('status' in client)) this.remembered.set(hash, { client, until: this.clock() + REMEMBERED_MS });
      return client;
    });
  }

  private async check(token: string): Promise<Client | ErrorResponse> {
    const currentDate = new Date(wallTime(this.clock()));
    let refusal = UNKNOWN_SIGNER;
    for (const client of this.candidatesFor(token)) {
      const jwt = client.jwt as TokenSettings;
      const { keySetUrl, issuer, audience } = jwt;
      const algorithms = keySetUrl ? WITH_KEY_SET : WITH_SECRET;
      const options = { algorithms, issuer, audience, currentDate, clockTolerance: CLOCK_SKEW_S };
      for (const key of this.keysOf(jwt)) {
        try {
          return narrowed(client, (await jwtVerify(token, key, options)).payload, this.config);
        } catch (error) {
          // `jose` looks at the claims only once the signature has proved good.
          if (error instanceof errors.JWTExpired) return narrowed(client, error.payload, this.config);
          if (error instanceof errors.JWTClaimValidationFailed)
            return badToken(`its "${error.claim}" is not valid now`);
          if (error instanceof KeySetUnavailable) refusal = UNAVAILABLE;
        }
      }
    }
    return refusal;
  }

  private keysOf({ secrets, keySetUrl }: TokenSettings): JWTVerifyGetKey[] {
    return keySetUrl ? [this.keySetAt(keySetUrl).keyFor] : secrets.map((secret) => () => Buffer.from(secret));
  }

  /** The clients that a token claims to be for. Those that name its issuer and audience come before those that take any. */
  private candidatesFor(token: string): Set<Client> {
    let claims: JWTPayload;
    try {
      claims = decodeJwt(token);
    } catch {
      return new Set();
    }
    const isText = (value: unknown) => typeof value === 'string';
    const issuers = [claims.iss].filter(isText);
    const audiences = [claims.aud].flat().filter(isText).slice(0, MAX_AUDIENCES);
    const groups = [...audiences, undefined].flatMap((audience) =>
      [...issuers, undefined].map((issuer) => groupOf(issuer, audience)),
    );
    return new Set(groups.flatMap((group) => this.byGroup.get(group) ?? []));
  }
}
