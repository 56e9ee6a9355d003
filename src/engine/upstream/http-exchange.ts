import type { Transform } from 'node:stream';
import type { Dispatcher } from 'undici';
import {
  detected,
  type ErrorResponse,
  type HeaderMap,
  headerOf,
  type RawError,
  ReplyError,
} from '../../core/index.js';
import type { Batch } from '../../transport/batch.js';
import { decoderFor } from '../../transport/decoder.js';
import { shortageIn } from '../../transport/shortage.js';
import type { DispatchOptions } from '../../transport/transport.js';

type Controller = Dispatcher.DispatchController;

const SMALL_CHUNK = 16 * 1024;
const LINGER_MS = 1000;
const STALE_CODES = new Set(['UND_ERR_SOCKET', 'ECONNRESET', 'EPIPE']);
const CALLED_OFF = new Error('The attempt is over.');
const UNDECODABLE = detected('server_error', 'The reply cannot be decompressed.');

export interface ExchangeListener {
  /** The request is on its way. */
  connected(): void;
  responded(status: number, headers: HeaderMap): void;
  data(chunk: Buffer): void;
  /** No more will come. `isStale` says that a pooled socket broke before any reply. */
  ended(error?: RawError, isStale?: boolean): void;
  /** The exchange broke because the proxy's own machine has run out of something. */
  starved(error: ErrorResponse): void;
}

/** One HTTP request to a provider, and its response. It decompresses the body, and can pause it or hang up. */
export class HttpExchange implements Dispatcher.DispatchHandler {
  private controller: Controller | undefined;
  private decoder: Transform | undefined;
  /** Kept only until the response begins. */
  private options: DispatchOptions | undefined;
  /** A chunk that waits to be read with the batch. */
  private waiting: Buffer | undefined;
  private ending: { error: RawError | undefined } | undefined;
  private linger: NodeJS.Timeout | undefined;
  private isClosed = false;

  constructor(
    private readonly listener: ExchangeListener,
    private readonly inBatch: Batch,
  ) {}

  send(pool: Pick<Dispatcher, 'dispatch'>, options: DispatchOptions): void {
    this.options = options;
    try {
      pool.dispatch(options, this);
    } catch (error) {
      this.onResponseError(undefined, error as Error);
    }
  }

  pause(): void {
    this.controller?.pause();
    this.decoder?.pause();
  }

  resume(): void {
    this.decoder?.resume();
    this.controller?.resume();
  }

  /** Stops listening. A reply that is about to end gets a moment to do so, so that its socket can be used again. */
  close(isAboutToEnd: boolean): void {
    this.isClosed = true;
    this.options = undefined;
    this.decoder?.destroy();
    if (!isAboutToEnd) this.controller?.abort(CALLED_OFF);
    else if (this.controller) this.linger = setTimeout(() => this.controller?.abort(CALLED_OFF), LINGER_MS);
  }

  onRequestStart(controller: Controller): void {
    if (this.isClosed) return controller.abort(CALLED_OFF);
    this.controller = controller;
    this.listener.connected();
  }

  onResponseStart(controller: Controller, status: number, headers: HeaderMap): void {
    // undici would keep the raw headers and their packet until the stream ends, which is a tenth of a stream's memory.
    controller.rawHeaders = null;
    if (status < 200 || this.isClosed) return;
    this.options = undefined;
    this.decoder = decoderFor(headerOf(headers, 'content-encoding'))
      ?.on('data', (chunk: Buffer) => this.listener.data(chunk))
      .on('end', () => this.listener.ended(this.ending?.error))
      .on('error', () => this.listener.ended(this.ending?.error ?? UNDECODABLE));
    this.listener.responded(status, headers);
  }

  onResponseData(_controller: Controller, chunk: Buffer): void {
    if (this.isClosed) return;
    if (this.decoder) return void this.decoder.write(chunk);
    // Only one small chunk waits for the batch, since the size limits and backpressure cannot see bytes that wait.
    if (this.waiting) this.catchUp();
    if (chunk.length > SMALL_CHUNK) return this.listener.data(chunk);
    this.waiting = chunk;
    this.inBatch(this.catchUp);
  }

  onResponseEnd(): void {
    this.end(undefined);
  }

  onResponseError(_controller: Controller | undefined, cause: Error & { code?: string }): void {
    const shortage = shortageIn(cause);
    if (shortage) return this.listener.starved(shortage);
    const code = cause.code ?? (cause.cause as { code?: string } | undefined)?.code ?? cause.name;
    const error: RawError =
      cause instanceof ReplyError && typeof cause.fault !== 'string'
        ? cause.fault
        : { kind: 'network', code, message: cause.message || code };
    if (!this.options) return this.end(error);
    this.controller = undefined;
    this.listener.ended(error, this.options.reused && STALE_CODES.has(code));
  }

  /** What came before a break is still read, and may be the whole answer. */
  private end(error: RawError | undefined): void {
    this.controller = undefined;
    if (this.isClosed) return clearTimeout(this.linger);
    this.ending = { error };
    if (this.decoder) this.decoder.end();
    else if (!this.waiting) this.inBatch(this.catchUp);
  }

  private readonly catchUp = (): void => {
    const chunk = this.waiting;
    this.waiting = undefined;
    if (chunk) this.listener.data(chunk);
    if (this.ending) this.listener.ended(this.ending.error);
  };
}
