import type { ServerResponse } from 'node:http';
import { type Attempt, type ErrorResponse, headerOf, type Limits, type Progress } from '../core/index.js';
import type { Memory } from '../core/memory.js';
import { redact } from '../engine/redact.js';
import type { Running, Sink } from '../engine/sink.js';
import { Alarm } from '../transport/alarm.js';
import { type HeaderList, headerSafe, sendError } from './reply.js';

import { writeChunk } from './write-chunk.js';

const HEARTBEAT = Buffer.from(': keep-alive\n\n');
const STREAM_HEADERS = [
  ...['content-type', 'text/event-stream; charset=utf-8', 'cache-control', 'no-cache'],
  // Without this, nginx holds a stream back until its buffer fills.
  ...['x-accel-buffering', 'no'],
];

/** A caller's socket. */
export class SocketSink implements Sink {
  /** The bytes counted against `max_buffered`: first the request's, and later a JSON reply's. */
  private charged = 0;
  private running: Running | undefined;
  private stopped: { refusal: ErrorResponse | undefined } | undefined;
  private heartbeat: Alarm | undefined;
  private wroteAt = 0;

  constructor(
    private readonly response: ServerResponse,
    private readonly headers: HeaderList,
    private readonly limits: Limits,
    private readonly memory: Memory,
    private readonly clock: () => number,
  ) {}

  follow(running: Running): void {
    this.running = running;
    if (this.stopped) return running.stop(this.stopped.refusal);
    const { stream, route, startedAt } = running.call;
    if (!stream || route.heartbeatMs === 0 || this.heartbeat) return;
    this.wroteAt = startedAt;
    this.heartbeat = new Alarm(this, this.clock);
    this.heartbeat.update(startedAt);
  }

  /** Ends the call from our side, with an error. */
  interrupt(refusal: ErrorResponse): void {
    this.stopped ??= { refusal };
    this.running?.stop(refusal);
  }

  /** The response has been sent, or the caller has gone. */
  closed(): void {
    this.heartbeat?.clear();
    this.forgetRequest();
    if (this.response.writableEnded) return;
    this.stopped = { refusal: undefined };
    this.running?.stop();
  }

  setHeader(name: string, value: string): void {
    this.headers.push(name, value);
  }

  /** Counts part of the request as held. False if there is no room for it. */
  hold(bytes: number): boolean {
    if (this.response.destroyed || !this.memory.change(bytes, this.limits.maxBuffered)) return false;
    this.charged += bytes;
    return true;
  }

  forgetRequest(): void {
    this.memory.change(-this.charged);
    this.charged = 0;
  }

  answer(json: Buffer): void {
    const headers = this.described();
    headers.push('content-type', 'application/json', 'content-length', String(json.length));
    this.response.writeHead(200, headers).end(json);
    if (this.response.writableLength === 0 || this.response.destroyed) return;
    this.memory.change(json.length);
    this.charged += json.length;
    this.limitReading();
  }

  write(events: Buffer): boolean {
    const { response } = this;
    if (!response.headersSent) this.beginStream();
    this.wroteAt = this.clock();
    return writeChunk(response, events);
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
    this.response.end();
    if (this.response.writableLength > 0) this.limitReading();
  }

  refuse(refusal: ErrorResponse): void {
    this.heartbeat?.clear();
    if (this.response.writableEnded) return;
    if (!this.response.headersSent) return sendError(this.response, refusal, this.described());
    this.response.write(this.running?.call.endpoint.streams?.errorEvent(refusal) ?? '');
    this.end();
  }

  dueAt(): number {
    return this.wroteAt + (this.running as Running).call.route.heartbeatMs;
  }

  onDue(): void {
    if (this.response.writableNeedDrain) this.wroteAt = this.clock();
    else this.write(HEARTBEAT);
  }

  private beginStream(): void {
    const { response } = this;
    response.writeHead(200, this.described().concat(STREAM_HEADERS));
    this.headers.length = 0;
    // Node keeps the header text while the stream lasts. Sent alone, it is kept as one string and not forty.
    response.flushHeaders();
  }

  /** Node closes a socket that makes no progress for this long. */
  private limitReading(): void {
    this.response.setTimeout(this.limits.readTimeoutMs);
  }

  private described(): HeaderList {
    if (this.running) describe(this.running, this.headers);
    return this.headers;
  }
}

function callsMade({ attempts, children }: Progress): number {
  return children.reduce((sum, child) => sum + callsMade(child), attempts.length);
}

function describe(progress: Progress, headers: HeaderList): void {
  const { attempts, serving, rescues } = progress;
  const last = serving ?? attempts.findLast(({ endedAt }) => endedAt !== undefined);
  headers.push('x-understudy-attempts', String(callsMade(progress)));
  if (!last) return;
  const isSettled = serving !== undefined || last === attempts.at(-1);
  if (isSettled) describeAttempt(last, headers);
  if (attempts.length > 1 || last.failure) {
    const reasons = attempts.flatMap(({ failure }) => failure?.reason ?? []);
    if (reasons.length > 0) headers.push('x-understudy-failures', reasons.join(','));
  }
  if (rescues.length > 0) headers.push('x-understudy-rescues', [...new Set(rescues)].join(','));
}

function describeAttempt(attempt: Attempt, headers: HeaderList): void {
  const { target, compression, headers: upstream = {} } = attempt;
  headers.push('x-understudy-provider', headerSafe(target.provider.name));
  headers.push('x-understudy-model', headerSafe(target.model));
  const id =
    headerOf(upstream, 'x-request-id') ??
    headerOf(upstream, 'request-id') ??
    headerOf(upstream, 'apim-request-id');
  if (id) headers.push('x-understudy-upstream-id', headerSafe(redact(id, attempt).slice(0, 256)));
  if (compression) {
    headers.push(
      'x-understudy-compression',
      `before=${Math.round(compression.before)}, after=${Math.round(compression.after)}`,
    );
  }
}
