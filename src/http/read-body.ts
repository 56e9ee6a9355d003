import type { IncomingMessage } from 'node:http';
import { type ErrorResponse, Rope } from '../core/index.js';
import { OUT_OF_MEMORY } from '../core/memory.js';
import type { EngineDeps } from '../engine/deps.js';
import type { SocketSink } from './socket-sink.js';

/** Reads a request's body within the limits, counting it against the sink. */
export function readBody(
  request: IncomingMessage,
  sink: SocketSink,
  { config: { limits } }: EngineDeps,
  done: (body: Rope | ErrorResponse) => void,
): void {
  const declared = Number(request.headers['content-length'] ?? 0);
  if (declared > limits.maxBody) return done(tooLarge(limits.maxBody));
  // Nobody gives way to a declared length, since those bytes may never come.
  if (declared > 0 && !sink.claim.mayTake(declared, limits.maxBuffered)) return done(OUT_OF_MEMORY);
  const body = new Rope();

  const finish = (refusal?: ErrorResponse) => {
    // The request lasts as long as its stream, and its listeners would keep the body alive.
    request.off('data', add).off('end', finish);
    sink.stopReading = undefined;
    if (refusal) sink.discharge();
    done(refusal ?? body);
  };
  const add = (chunk: Buffer) => {
    if (body.length + chunk.length > limits.maxBody) finish(tooLarge(limits.maxBody));
    else if (sink.hold(chunk.length)) body.add(chunk);
    else finish(OUT_OF_MEMORY);
  };
  sink.stopReading = finish;
  request.on('data', add).on('end', finish);
}

function tooLarge(limit: number): ErrorResponse {
  const message = `The request body is over ${limit} bytes (limits.max_body).`;
  return { status: 413, code: 'request_too_large', message };
}
