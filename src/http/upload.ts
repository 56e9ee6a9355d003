// A request's body that is passed on as it comes. It may take longer than `body_timeout`, so long as it keeps coming.
import { type IncomingMessage, type ServerResponse, STATUS_CODES } from 'node:http';
import { type Duplex, PassThrough } from 'node:stream';

const TIMED_OUT = 'ERR_HTTP_REQUEST_TIMEOUT';
const STATUSES: Record<string, number> = {
  [TIMED_OUT]: 408,
  HPE_CHUNK_EXTENSIONS_OVERFLOW: 413,
  HPE_HEADER_OVERFLOW: 431,
};

const uploading = new WeakSet<Duplex>();

export const hasBody = ({ headers }: IncomingMessage): boolean =>
  Number(headers['content-length']) > 0 || 'transfer-encoding' in headers;

/** The request itself is not handed over: a failed call would destroy it, and the caller would get no error. */
export function openUpload(
  request: IncomingMessage,
  response: ServerResponse,
  timeoutMs: number,
): PassThrough {
  const { socket } = request;
  uploading.add(socket.setTimeout(timeoutMs));
  response.once('close', () => request.unpipe().resume());
  const upload = new PassThrough()
    // The attempt hears of any error from its own call.
    .on('error', () => {})
    .once('unpipe', () => {
      uploading.delete(socket.setTimeout(0));
      if (request.complete) return;
      // The rest is read and dropped, so that the caller gets as far as reading the reply.
      setImmediate(() => request.resume());
      setTimeout(() => request.complete || socket.destroy(), timeoutMs).unref();
    });
  return request.pipe(upload);
}

/** What Node does with a request that is malformed or overdue, except that an upload may go on. */
export function onClientError(
  error: NodeJS.ErrnoException,
  socket: Duplex & { _httpMessage?: ServerResponse },
): void {
  if (error.code === TIMED_OUT && uploading.has(socket)) return;
  const status = STATUSES[error.code ?? ''] ?? 400;
  if (socket.writable && !socket._httpMessage?.headersSent)
    socket.write(`HTTP/1.1 ${status} ${STATUS_CODES[status]}\r\nConnection: close\r\n\r\n`);
  socket.destroy();
}
