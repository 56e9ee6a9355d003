import { setTimeout as sleep } from 'node:timers/promises';
import type { Logger } from 'pino';
import { type CloudSource, type Key, keyOf, NoCredential, type Provider } from '../../core/index.js';
import { monotonicNow } from '../clock.js';
import { RETRY_MS, Refresher, refreshIn } from '../refresher.js';
import type { Grant, SignIn } from './grant.js';
import { withoutSecrets } from './secrets.js';

const CLOUDS = {
  aws: { name: 'AWS', library: () => import('./aws.js') },
  google: { name: 'Google', library: () => import('./google.js') },
  entra: { name: 'Entra ID', library: () => import('./entra.js') },
};
/** How long a request waits for the first sign-in. The default `timeouts.connect` is longer, since its error names no cause. */
const MAX_FIRST_WAIT_MS = 3000;
/** A cloud that refuses a new token will refuse the next one too. */
const MIN_REFUSAL_GAP_MS = 60_000;
const MAX_CAUSE_CHARS = 600;
/** The libraries wrap a network's error, and keep its code only in their message. `network_error` is Entra's word. */
const NO_CONNECTION =
  /\b(?:ECONN(?:REFUSED|RESET)|ENOTFOUND|EAI_(?:AGAIN|FAIL)|E(?:NET|HOST)(?:UNREACH|DOWN)|ETIMEDOUT|network_error)\b/;

class Overdue extends Error {}

/** Azure's default credential reports a metadata server that is not there in the same words, when it finds no identity. */
const isUnreachable = (error: Error) =>
  error instanceof Overdue ||
  (error.name !== 'AggregateAuthenticationError' && NO_CONNECTION.test(error.message));

/** Keeps a provider signed in to its cloud. Its one key holds the credential, or the reason that there is none. */
export class CloudSession {
  /** Why the last sign-in failed, if it did. */
  problem: NoCredential | undefined;
  private grant: Grant | undefined;
  /** The fingerprint stays the same from token to token, as cooldowns and stored responses need, unless a token was refused. */
  private fingerprint: string | undefined;
  private isRefused = false;
  private refusedAt = Number.NEGATIVE_INFINITY;
  private readonly refresher = new Refresher(() => this.renew());
  private readonly firstKey = this.standIn(async (request) => {
    await Promise.race([this.refresher.pending, sleep(MAX_FIRST_WAIT_MS, undefined, { ref: false })]);
    if (!this.grant) throw this.problem ?? new NoCredential(this.complaint('It has not answered yet.'));
    await this.grant.authorize(request);
  });

  private constructor(
    private readonly provider: Provider,
    private readonly source: CloudSource,
    private readonly signIn: SignIn,
    private readonly log: Pick<Logger, 'warn'>,
  ) {
    provider.keys = [this.firstKey];
  }

  /** Loads the cloud's library, and does not wait for the cloud. `before` is the session that a reload replaces. */
  static async start(
    provider: Provider,
    source: CloudSource,
    log: Pick<Logger, 'warn'>,
    before: CloudSession | undefined,
  ): Promise<CloudSession> {
    const { signIn } = await CLOUDS[source.kind].library();
    const session = new CloudSession(provider, source, () => signIn(source as never), log);
    if (before?.grant && JSON.stringify(before.source) === JSON.stringify(source)) {
      session.fingerprint = before.fingerprint;
      session.use(before.grant);
      session.isRefused = before.isRefused;
    }
    void session.refresher.run();
    return session;
  }

  /** Resolves when the sign-in that is under way has ended. */
  get settled(): Promise<void> | undefined {
    return this.refresher.pending;
  }

  async replace(refused: Key): Promise<void> {
    if (!this.grant || (refused !== this.firstKey && refused.fingerprint !== this.fingerprint)) return;
    this.isRefused = true;
    // The refused key has already been replaced.
    if (refused !== this.firstKey && refused.credential !== this.grant) return this.use(this.grant);
    if (monotonicNow() - this.refusedAt < MIN_REFUSAL_GAP_MS) return this.refresher.pending;
    this.refusedAt = monotonicNow();
    await this.refresher.run();
  }

  close(): void {
    this.refresher.close();
  }

  private async renew(): Promise<number> {
    const { timeoutMs, refreshMs } = this.source;
    const overdue = () => Promise.reject(new Overdue(`No answer in ${timeoutMs} ms (key_timeout).`));
    try {
      const grant = await Promise.race([
        this.signIn(),
        sleep(timeoutMs, undefined, { ref: false }).then(overdue),
      ]);
      if (grant.secrets.join() !== this.grant?.secrets.join()) this.use(grant);
      this.problem = undefined;
      return refreshIn(refreshMs, grant.expiresAt);
    } catch (error) {
      const cause = error as Error;
      this.fail(new NoCredential(this.complaint(String(cause.message)), isUnreachable(cause)));
      return Math.min(RETRY_MS, refreshMs);
    }
  }

  private use(grant: Grant): void {
    if (this.isRefused || !this.fingerprint) this.fingerprint = keyOf(grant.secrets.join()).fingerprint;
    this.isRefused = false;
    this.grant = grant;
    this.provider.keys = [{ secret: '', fingerprint: this.fingerprint, credential: grant }];
  }

  private fail(problem: NoCredential): void {
    const lastsToNextTry = this.grant && (this.grant.expiresAt ?? Infinity) > Date.now() + RETRY_MS;
    if (!lastsToNextTry) {
      this.grant = undefined;
      this.provider.keys = [this.standIn(() => Promise.reject(problem))];
    }
    this.problem = problem;
    this.log.warn(
      { provider: this.provider.name },
      lastsToNextTry ? `${problem.message} The old ones stay in use.` : problem.message,
    );
  }

  /** A failed sign-in gets a fingerprint of its own, so that its cooldown ends with the failure and stops no other replica. */
  private standIn(authorize: Grant['authorize']): Key {
    return { ...keyOf(''), credential: { secrets: [], authorize } };
  }

  private complaint(cause: string): string {
    const told = withoutSecrets(cause, this.source).replace(/\s+/g, ' ').trim().slice(0, MAX_CAUSE_CHARS);
    const { name } = CLOUDS[this.source.kind];
    return `Provider "${this.provider.name}" got no credentials from ${name}: ${told.replace(/\.?$/, '.')}`;
  }
}
