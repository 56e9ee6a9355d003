import { createLocalJWKSet, errors, type JWTVerifyGetKey } from 'jose';
import { type Dispatcher, request } from 'undici';
import { parseJson } from '../../core/index.js';
import type { FeatureHost } from '../feature.js';

const FRESH_MS = 5 * 60_000;
/** How long the last keys go on working while the set cannot be fetched. */
const MAX_STALE_MS = 24 * 3_600_000;
/** Anyone can send a token that names an unknown key, so such tokens cause only one fetch in this long. */
const SEARCH_EVERY_MS = 10_000;
export const RETRY_MS = 2000;
const TIMEOUT_MS = 3000;
const MAX_BYTES = 2 ** 20;

/** The token may be good or bad: its key cannot be had now. */
export class KeySetUnavailable extends Error {}

/**
 * An identity provider's public keys. The remote set of `jose` would ask a failing server once for each token, and
 * forget the keys that it has during an outage.
 */
export class KeySet {
  private keys: JWTVerifyGetKey | undefined;
  private fetchedAt = -Infinity;
  private searchedAt = -Infinity;
  /** Set from a fetch that failed until one succeeds. */
  private failedAt: number | undefined;
  private fetching: Promise<void> | undefined;

  constructor(
    private readonly url: string,
    private readonly dispatcher: Dispatcher,
    private readonly host: Pick<FeatureHost, 'clock' | 'log'>,
  ) {}

  readonly keyFor: JWTVerifyGetKey = async (header, token) => {
    const { clock } = this.host;
    const isStale = clock() - this.fetchedAt >= FRESH_MS;
    if (isStale) {
      const refreshed = this.refresh();
      // A server that is known to be failing holds up no token whose key is at hand.
      if (this.failedAt === undefined) await refreshed;
    }
    const find = async () => {
      if (!this.keys || clock() - this.fetchedAt >= MAX_STALE_MS) throw new errors.JWKSNoMatchingKey();
      return this.keys(header, token);
    };
    try {
      return await find();
    } catch (error) {
      if (!(error instanceof errors.JWKSNoMatchingKey)) throw error;
    }
    if (this.fetching || this.failedAt !== undefined) await this.refresh();
    else if (!isStale && clock() - this.searchedAt >= SEARCH_EVERY_MS) {
      this.searchedAt = clock();
      await this.refresh();
    }
    if (this.failedAt !== undefined) throw new KeySetUnavailable();
    return find();
  };

  /** Joins the fetch that is running, or starts one unless the last has only just failed. It never rejects. */
  private refresh(): Promise<void> | undefined {
    const { clock, log } = this.host;
    if (this.fetching || clock() - (this.failedAt ?? -Infinity) < RETRY_MS) return this.fetching;
    // The query may hold a secret.
    const [url] = this.url.split('?');
    this.fetching = this.fetch()
      .then((keys) => {
        if (this.failedAt !== undefined) log.info({ url }, 'the key set is back');
        this.keys = keys;
        this.fetchedAt = clock();
        this.failedAt = undefined;
      })
      .catch(({ message, code }) => {
        if (this.failedAt === undefined)
          log.error({ url, cause: message || code }, 'the key set cannot be fetched');
        this.failedAt = clock();
      })
      .finally(() => {
        this.fetching = undefined;
      });
    return this.fetching;
  }

  private async fetch(): Promise<JWTVerifyGetKey> {
    const { statusCode, body } = await request(this.url, {
      dispatcher: this.dispatcher,
      headers: { accept: 'application/json', 'user-agent': 'understudy' },
      signal: AbortSignal.timeout(TIMEOUT_MS),
    });
    const chunks: Buffer[] = [];
    let bytes = 0;
    for await (const chunk of body) {
      bytes += chunk.length;
      if (bytes > MAX_BYTES) throw new Error('it is larger than 1 MB');
      chunks.push(chunk);
    }
    if (statusCode !== 200) throw new Error(`the server answered ${statusCode}`);
    return createLocalJWKSet(parseJson(Buffer.concat(chunks).toString()) as { keys: [] });
  }
}
