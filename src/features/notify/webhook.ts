import { unescape as percentDecode } from 'node:querystring';
import { setTimeout as sleep } from 'node:timers/promises';
import { type Dispatcher, request } from 'undici';
import { VERSION } from '../../version.js';
import { clipped } from '../status/text.js';

const MAX_QUEUED = 100;
const MAX_TRIES = 3;
const MAX_BACKOFF_MS = 30_000;
const FIRST_BACKOFF_MS = 1000;
const TIMEOUT_MS = 10_000;
const DISCORD_PATH = /^\/api(?:\/v\d+)?\/webhooks\/\d+\//;
const MAX_DISCORD_LENGTH = 2000;

/** Discord refuses a long message. It reads `content`, or `text` where the URL ends in `/slack`. */
function payloadFor(url: string, text: string): object {
  const { pathname } = new URL(url);
  if (!DISCORD_PATH.test(pathname)) return { text };
  return { [pathname.endsWith('/slack') ? 'text' : 'content']: clipped(text, MAX_DISCORD_LENGTH) };
}

/** Why a post failed, in words that hold nothing of the URL or the reply. */
interface PostFailure {
  readonly cause: string;
  readonly isRetryable: boolean;
  readonly retryAfterMs?: number;
}

/** Posts messages to one URL, in order. */
export class Webhook {
  /** Settles when the queue is empty. */
  idle = Promise.resolve();
  private queued = 0;
  private readonly stopped = new AbortController();
  private readonly headers: Record<string, string> = {
    'content-type': 'application/json',
    'user-agent': `understudy/${VERSION}`,
  };

  constructor(
    private readonly url: string,
    private readonly dispatcher: Dispatcher,
    private readonly onLost: (cause: string) => void,
  ) {
    const { username, password } = new URL(url);
    if (username || password)
      this.headers.authorization = `Basic ${Buffer.from(percentDecode(`${username}:${password}`)).toString('base64')}`;
  }

  send(text: string): void {
    if (this.queued >= MAX_QUEUED) return this.onLost(`${MAX_QUEUED} messages are waiting`);
    this.queued++;
    this.idle = this.idle.then(() => this.deliver(text)).then(() => void this.queued--);
  }

  /** Gives up on all that has not been sent. */
  stop(): void {
    this.stopped.abort();
  }

  private async deliver(text: string): Promise<void> {
    const { signal } = this.stopped;
    for (let tries = 1; !signal.aborted; tries++) {
      const failure = await this.post(text);
      if (!failure) return;
      if (signal.aborted) break;
      if (!failure.isRetryable || tries === MAX_TRIES) return this.onLost(failure.cause);
      const backoffMs = Math.max(failure.retryAfterMs || 0, FIRST_BACKOFF_MS * 4 ** (tries - 1));
      await sleep(Math.min(backoffMs, MAX_BACKOFF_MS), undefined, { signal }).catch(() => {});
    }
    this.onLost('the hook was closed first');
  }

  private async post(text: string): Promise<PostFailure | undefined> {
    try {
      const { statusCode, headers, body } = await request(this.url, {
        ...{ method: 'POST', headers: this.headers, body: JSON.stringify(payloadFor(this.url, text)) },
        ...{ dispatcher: this.dispatcher, signal: this.stopped.signal, headersTimeout: TIMEOUT_MS },
      });
      // The status is all that counts, and a body may never end.
      body.on('error', () => {}).destroy();
      if (statusCode < 300) return undefined;
      const isRetryable = statusCode >= 500 || statusCode === 429 || statusCode === 408;
      return {
        cause: `status ${statusCode}`,
        isRetryable,
        retryAfterMs: 1000 * Number(headers['retry-after']),
      };
    } catch (error) {
      const { code, name } = error as NodeJS.ErrnoException;
      return { cause: code ?? name, isRetryable: true };
    }
  }
}
