import type { Logger } from 'pino';
import { isCloud, type Key, type Provider } from '../core/index.js';
import { CloudSession } from './clouds/session.js';
import { KeyReader } from './key-reader.js';

/** Refreshes the keys and cloud sign-ins of a config's providers before they expire. */
export class Credentials {
  private readonly readers = new Map<string, KeyReader>();
  private readonly sessions = new Map<string, CloudSession>();

  /** Rejects if a key file or command gives no key. A failed cloud sign-in is retried later. A reload passes the old credentials as `before`. */
  static async load(
    providers: Iterable<Provider>,
    log: Pick<Logger, 'warn'>,
    before?: Credentials,
  ): Promise<Credentials> {
    const credentials = new Credentials();
    const { readers, sessions } = credentials;
    const start = async (provider: Provider) => {
      const { name, keySource: source } = provider;
      if (isCloud(source))
        sessions.set(name, await CloudSession.start(provider, source, log, before?.sessions.get(name)));
      else if (source) readers.set(name, await KeyReader.start(provider, source, log));
    };
    const outcomes = await Promise.allSettled([...providers].map(start));
    const failed = outcomes.find((outcome) => outcome.status === 'rejected');
    if (!failed) return credentials;
    credentials.close();
    throw failed.reason;
  }

  /** Replaces a key that was refused, and never rejects. Requests that were refused together share one refresh. */
  async replace({ name }: Provider, refused: Key): Promise<void> {
    await (this.readers.get(name) ?? this.sessions.get(name))?.replace(refused);
  }

  /** Waits for a cloud's sign-in, and says why if it failed. */
  async problemOf({ name }: Provider): Promise<string | undefined> {
    const session = this.sessions.get(name);
    await session?.settled;
    return session?.problem?.message;
  }

  close(): void {
    for (const keeper of [...this.readers.values(), ...this.sessions.values()]) keeper.close();
  }
}
