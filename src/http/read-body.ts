import type { IncomingMessage } from 'node:http';
import type { Readable } from 'node:stream';
import { type ErrorResponse, Rope } from '../core/index.js';
import { OUT_OF_MEMORY } from '../core/memory.js';
import type { EngineDeps } from '../engine/deps.js';
import { decoderFor } from '../transport/decoder.js';
import type { SocketSink } from './socket-sink.js';

const ENCODINGS = /^(?:(?:x-)?gzip|deflate|br|zstd)$/;
/** Some clients put a character set in `content-encoding`, and their bodies are not compressed. */
const NAMES_COMPRESSION = /gzip|deflate|\bbr\b|zstd|compress/;

/** Reads a request's body within the limits, counting it against the sink. A compressed one counts as it expands. */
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
  const encoding = request.headers['content-encoding']?.toLowerCase() ?? '';
  const decoder = ENCODINGS.test(encoding) ? decoderFor(encoding) : undefined;
  if (!decoder && NAMES_COMPRESSION.test(encoding)) return done(unreadable(encoding));
  const source: Readable = decoder ?? request;
  const body = new Rope();

  const finish = (refusal?: ErrorResponse) => {
    // The request lasts as long as its stream, and its listeners would keep the body alive.
    source.off('data', add).off('end', finish);
    if (decoder) request.unpipe(decoder.destroy()).resume();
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
  source.on('data', add).on('end', finish);
  if (!decoder) return;
  request.pipe(decoder).on('error', () => sink.stopReading?.(corrupt(encoding)));
  request.once('close', () => request.complete || decoder.destroy());
}

function unreadable(encoding: string): ErrorResponse {
  const message =
    encoding === 'zstd'
      ? `The request is compressed with zstd, which Node ${process.versions.node} cannot read. Run the proxy on Node 22.15 or later, or send the request uncompressed.`
      : `A request with content-encoding "${encoding.slice(0, 40)}" cannot be read. Use gzip, deflate, br, zstd or none.`;
  return { status: 415, code: 'unsupported_encoding', message, final: true };
}

function corrupt(encoding: string): ErrorResponse {
  return {
    status: 400,
    code: 'bad_request',
    message: `The request body is not valid ${encoding}, as its content-encoding says.`,
  };
}

export function tooLarge(limit: number): ErrorResponse {
  const message = `The request body is over ${limit} bytes (limits.max_body).`;
  return { status: 413, code: 'request_too_large', message };
}
