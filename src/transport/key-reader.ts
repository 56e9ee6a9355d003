import { execFile } from 'node:child_process';
import { readFile } from 'node:fs/promises';
import { promisify } from 'node:util';
import type { Logger } from 'pino';
import { isObject, type Key, keyOf, type LocalSource, type Provider, parseJson } from '../core/index.js';
import { monotonicNow } from './clock.js';
import { MIN_GAP_MS, RETRY_MS, Refresher, refreshIn } from './refresher.js';

const MAX_OUTPUT_BYTES = 64 * 1024;

/** Keeps the keys of a provider with a `key_file` or `key_command` fresh. */
export class KeyReader {
  private forcedAt = Number.NEGATIVE_INFINITY;
  private readonly refresher = new Refresher(() =>
    this.fetch().catch((error: Error) => {
      this.log.warn({ provider: this.provider.name }, `${error.message} The old keys stay in use.`);
      return RETRY_MS;
    }),
  );

  private constructor(
    private readonly provider: Provider,
    private readonly source: LocalSource,
    private readonly log: Pick<Logger, 'warn'>,
  ) {}

  /** Rejects if the source gives no key, so that the operator learns of it before the first request. */
  static async start(provider: Provider, source: LocalSource, log: Pick<Logger, 'warn'>): Promise<KeyReader> {
    const reader = new KeyReader(provider, source, log);
    reader.refresher.runIn(await reader.fetch());
    return reader;
  }

  async replace(refused: Key): Promise<void> {
    if (!this.provider.keys.includes(refused)) return;
    // A source that keeps giving a bad key is asked at most once a second, however many requests are refused.
    if (monotonicNow() - this.forcedAt < MIN_GAP_MS) return this.refresher.pending;
    await this.refresher.run();
    if (this.provider.keys.includes(refused)) this.forcedAt = monotonicNow();
  }

  close(): void {
    this.refresher.close();
  }

  private async fetch(): Promise<number> {
    const { provider, source } = this;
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
    return refreshIn(source.refreshMs, Math.min(...secrets.map(expiryOf)));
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
