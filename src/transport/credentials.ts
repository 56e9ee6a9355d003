import { execFile } from 'node:child_process';
import { readFile } from 'node:fs/promises';
import { promisify } from 'node:util';
import type { Logger } from 'pino';
import { isObject, type Key, type KeySource, keyOf, type Provider, parseJson } from '../core/index.js';

type LocalSource = Extract<KeySource, { kind: 'file' | 'command' }>;

const MAX_OUTPUT_BYTES = 64 * 1024;
const RETRY_MS = 5000;
// However many calls are refused, a source that keeps giving a bad key is asked no more often than this.
const MIN_GAP_MS = 1000;

/** Keeps the keys of providers with a `key_file` or `key_command` fresh. */
export class Credentials {
  private readonly pending = new Map<Provider, Promise<void>>();
  private readonly timers = new Map<Provider, NodeJS.Timeout>();
  private readonly forcedAt = new Map<Provider, number>();
  private closed = false;

  private constructor(private readonly log: Pick<Logger, 'warn'>) {}

  /** Rejects if a source gives no key: better to learn that now than at the first call. */
  static async load(providers: Iterable<Provider>, log: Pick<Logger, 'warn'>): Promise<Credentials> {
    const credentials = new Credentials(log);
    try {
      await Promise.all([...providers].map((provider) => credentials.fetch(provider)));
    } catch (error) {
      credentials.close();
      throw error;
    }
    return credentials;
  }

  /** Never rejects. Calls that were refused together share one refresh. */
  async replace(provider: Provider, refused: Key): Promise<void> {
    if (!provider.keys.includes(refused)) return;
    const isTooSoon = Date.now() - (this.forcedAt.get(provider) ?? 0) < MIN_GAP_MS;
    if (isTooSoon) return this.pending.get(provider);
    await this.refresh(provider);
    if (provider.keys.includes(refused)) this.forcedAt.set(provider, Date.now());
  }

  close(): void {
    this.closed = true;
    for (const timer of this.timers.values()) clearTimeout(timer);
  }

  private refresh(provider: Provider): Promise<void> {
    const pending =
      this.pending.get(provider) ??
      this.fetch(provider)
        .catch((error: Error) => {
          this.log.warn({ provider: provider.name }, `${error.message} The old keys stay in use.`);
          this.schedule(provider, RETRY_MS);
        })
        .finally(() => this.pending.delete(provider));
    this.pending.set(provider, pending);
    return pending;
  }

  private async fetch(provider: Provider): Promise<void> {
    const source = provider.keySource;
    if (source?.kind !== 'file' && source?.kind !== 'command') return;
    const where = `The key_${source.kind} of provider "${provider.name}"`;
    const text = await read(source).catch((error) =>
      Promise.reject(new Error(`${where} ${whyNot(source, error)}.`)),
    );
    const secrets = [...new Set(text.split(/[,\r\n]+/).map((secret) => secret.trim()))].filter(Boolean);
    if (secrets.length === 0) throw new Error(`${where} gave no key.`);
    if (secrets.some((secret) => /[^\x21-\x7e]/.test(secret))) {
      throw new Error(`${where} must give keys alone, one a line, and gave other text.`);
    }
    provider.keys = secrets.map(
      (secret) => provider.keys.find((key) => key.secret === secret) ?? keyOf(secret),
    );
    // A token that says when it expires is replaced when four fifths of what is left has gone.
    const lifeMs = Math.min(...secrets.map(expiryOf)) - Date.now();
    this.schedule(provider, Math.min(source.refreshMs, Math.max(MIN_GAP_MS, lifeMs * 0.8)));
  }

  private schedule(provider: Provider, ms: number): void {
    clearTimeout(this.timers.get(provider));
    if (!this.closed) this.timers.set(provider, setTimeout(() => this.refresh(provider), ms).unref());
  }
}

async function read(source: LocalSource): Promise<string> {
  if (source.kind === 'file') return readFile(source.path, 'utf8');
  const [program = '', ...args] = source.argv;
  const limits = { timeout: source.timeoutMs, killSignal: 'SIGKILL', maxBuffer: MAX_OUTPUT_BYTES } as const;
  return (await promisify(execFile)(program, args, { ...limits, cwd: source.cwd })).stdout;
}

/** The error's own message would quote the command's arguments and output, and either may hold a secret. */
function whyNot(source: LocalSource, { code, killed }: { code?: string | number; killed?: boolean }): string {
  if (source.kind === 'file') return `cannot be read (${code}): ${source.path}`;
  if (typeof code === 'string') return `cannot be run (${code}): ${source.argv[0]}`;
  return killed ? `took over ${source.timeoutMs} ms` : `exited with status ${code}`;
}

function expiryOf(secret: string): number {
  const claims = parseJson(Buffer.from(secret.split('.')[1] ?? '', 'base64url').toString());
  const expiry = isObject(claims) && typeof claims.exp === 'number' ? claims.exp * 1000 : 0;
  return expiry > Date.now() ? expiry : Number.POSITIVE_INFINITY;
}
