import type { ServerResponse } from 'node:http';
import type { Endpoint, ErrorResponse } from '../core/index.js';
import type { Stop } from '../engine/cancellation.js';
import type { EngineDeps } from '../engine/deps.js';
import type { Running, StreamFrame, WholeFrame } from '../engine/sink.js';
import { Alarm } from '../transport/alarm.js';
import type { Claim } from './capacity.js';
import type { CallerSink } from './carrier.js';
import { describe } from './progress-headers.js';
import { type HeaderList, sendError } from './reply.js';

// A client drops what it has not yet read when its connection breaks, and that could be the error itself.
const ABORT_AFTER_MS = 200;
// Without this, nginx holds a stream back until its buffer fills.
const UNBUFFERED = ['x-accel-buffering', 'no'];
const STREAM_HEADERS = [
  'content-type',
  'text/event-stream; charset=utf-8',
  'cache-control',
  'no-cache',
  ...UNBUFFERED,
];
const JSON_HEADERS = ['content-type', 'application/json'];
// A stored file may be a web page, which must not run as one of the proxy's own.
const RAW_HEADERS = [
  'content-security-policy',
  'sandbox',
  'x-content-type-options',
  'nosniff',
  ...UNBUFFERED,
];

/** A caller's socket. */
export class SocketSink implements CallerSink {
  /** The bytes counted against `max_buffered`: first the request's, and later a JSON reply's. */
  private charged = 0;
  running: Running | undefined;
  /** Set while the request's body is being read. It ends the reading with an error. */
  stopReading: ((error: ErrorResponse) => void) | undefined;
  private stopped: Stop | undefined;
  private hasRefused = false;
  private heartbeat: Alarm | undefined;
  private wroteAt = 0;
  /** The bytes of the frames that wait for `flush`, a character each. */
  private unsent = '';
  private status = 200;
  /** Set where the answer is neither JSON nor events. */
  private rawHeaders: HeaderList | undefined;

  constructor(
    private readonly response: ServerResponse,
    private readonly endpoint: Endpoint,
    private readonly headers: HeaderList,
    private readonly deps: Pick<EngineDeps, 'config' | 'clock'>,
    readonly claim: Claim,
  ) {}

  /** 0 while it is read or waits, 1 while a provider is at work on it, and 2 once its answer has begun. */
  get progress(): number {
    if (this.running?.serving || this.response.writableEnded) return 2;
    return this.running?.attempts.some(({ endedAt }) => endedAt === undefined) ? 1 : 0;
  }

  follow(running: Running): void {
    this.running = running;
    if (this.stopped) return running.stop(this.stopped.error);
    const { stream, route, startedAt, endpoint, body } = running.call;
    const mayWaitOut =
      route.waitOutMs && (endpoint.kind !== 'relay' || endpoint.replyFormat(body) === 'json');
    if (!(stream || mayWaitOut) || route.heartbeatMs === 0 || this.heartbeat) return;
    this.wroteAt = startedAt;
    this.heartbeat = new Alarm(this, this.deps.clock);
    this.heartbeat.update(startedAt);
  }

  /** Ends the call from our side, with an error. */
  interrupt(error: ErrorResponse): void {
    this.stopped ??= { error };
    this.running?.stop(error);
  }

  giveWay(error: ErrorResponse): void {
    const { response } = this;
    // An answer that waits to be read can be freed only by breaking its connection.
    if (response.writableEnded && response.writableLength > 0) response.destroy();
    this.interrupt(error);
    this.stopReading?.(error);
    this.discharge();
  }

  /** The response has been sent, or the caller has gone. */
  closed(): void {
    this.heartbeat?.clear();
    this.discharge();
    if (this.response.writableEnded) return;
    this.stopped = { error: undefined };
    this.running?.stop();
  }

  setHeader(name: string, value: string): void {
    this.headers.push(name, value);
  }

  setHead(status: number, headers: HeaderList): void {
    this.status = status;
    this.rawHeaders = [...headers, ...RAW_HEADERS];
  }

  /** Counts part of the request as held. False if there is no room for it. */
  hold(bytes: number): boolean {
    if (this.response.destroyed || !this.claim.change(bytes, this.deps.config.limits.maxBuffered))
      return false;
    this.charged += bytes;
    return true;
  }

  discharge(): void {
    this.claim.change(-this.charged);
    this.charged = 0;
  }

  answer({ bytes: json }: WholeFrame): void {
    this.heartbeat?.clear();
    if (!this.response.headersSent) {
      const headers = this.described();
      for (const item of this.rawHeaders ?? JSON_HEADERS) headers.push(item);
      headers.push('content-length', String(json.length));
      this.response.writeHead(200, headers);
    }
    this.response.end(json);
    if (this.response.writableLength === 0 || this.response.destroyed) return;
    this.claim.change(json.length);
    this.charged += json.length;
    this.limitReading();
  }

  write({ raw }: StreamFrame): void {
    this.unsent += raw;
  }

  flush(): boolean {
    const { unsent } = this;
    this.unsent = '';
    return unsent === '' || this.send(unsent, 'latin1');
  }

  whenDrained(resume: () => void): void {
    this.limitReading();
    this.response.once('drain', () => {
      this.response.setTimeout(0);
      resume();
    });
  }

  end(): void {
    this.heartbeat?.clear();
    if (!this.response.headersSent) this.beginStream();
    this.response.end();
    if (this.response.writableLength > 0) this.limitReading();
  }

  refuse(error: ErrorResponse): void {
    const { response, running } = this;
    this.heartbeat?.clear();
    if (response.writableEnded || this.hasRefused) return;
    this.hasRefused = true;
    this.flush();
    if (!response.headersSent || !running) return sendError(response, this.endpoint, error, this.described());
    // Some clients take an error event and a clean end for success. None ignores a broken connection.
    this.limitReading();
    const told = running.call.stream ? running.writer.fail(error) : this.endpoint.error(error).body;
    response.write(told, () => setTimeout(() => this.abort(), ABORT_AFTER_MS));
  }

  dueAt(): number {
    return this.wroteAt + (this.running as Running).call.route.heartbeatMs;
  }

  onDue(): void {
    const heartbeat = this.signOfLife(this.running as Running);
    if (this.response.writableNeedDrain || !heartbeat) this.wroteAt = this.deps.clock();
    else this.send(heartbeat, 'utf8');
  }

  /** White space may lead a JSON document, but it fixes the status, so only a call that is held gets any. */
  private signOfLife(running: Running): string {
    if (running.call.stream) return running.writer.heartbeat();
    return running.isWaitingOut || this.response.headersSent ? '\n' : '';
  }

  private send(text: string, encoding: BufferEncoding): boolean {
    const { response } = this;
    if (!response.headersSent) this.beginStream();
    this.wroteAt = this.deps.clock();
    return response.write(text, encoding);
  }

  private abort(): void {
    const { response } = this;
    // In HTTP/1.0, which nginx speaks by default, an orderly close is how a whole body ends.
    if (this.rawHeaders && !response.chunkedEncoding) response.socket?.resetAndDestroy();
    response.destroy();
  }

  private beginStream(): void {
    const { response } = this;
    const usual = this.running?.call.stream === false ? [...JSON_HEADERS, ...UNBUFFERED] : STREAM_HEADERS;
    response.writeHead(this.status, this.described().concat(this.rawHeaders ?? usual));
    this.headers.length = 0;
    // Node keeps the header text while the stream lasts. Sent alone, it is kept as one string and not forty.
    response.flushHeaders();
  }

  /** Node closes a socket that makes no progress for this long. */
  private limitReading(): void {
    this.response.setTimeout(this.deps.config.limits.readTimeoutMs);
  }

  private described(): HeaderList {
    if (this.running) describe(this.running, this.headers);
    return this.headers;
  }
}
