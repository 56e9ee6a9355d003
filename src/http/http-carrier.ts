import type { ServerResponse } from 'node:http';
import { styleOf } from '../../providers/index.js';
import { type Body, type Endpoint, type ErrorResponse, type RequestHead, Rope } from '../core/index.js';
import { errorResponseFor } from '../engine/loop.js';
import type { Carrier, Place } from './carrier.js';
import { readBody } from './read-body.js';
import { sendError } from './reply.js';
import type { RequestHandler } from './request-handler.js';
import { SocketSink } from './socket-sink.js';

const FORM = /^multipart\/form-data/i;

/** An HTTP request and its response. */
export class HttpCarrier implements Carrier<SocketSink> {
  readonly head: Carrier['head'];

  constructor(
    private readonly handler: RequestHandler,
    readonly response: ServerResponse,
    params?: RequestHead['params'],
  ) {
    const { headers, url = '' } = response.req;
    this.head = { headers, url, params };
  }

  get isGone(): boolean {
    return this.response.req.destroyed || this.response.destroyed;
  }

  open({ id, endpoint, claim, deps, leave }: Place): SocketSink {
    const { response } = this;
    const { req: request } = response;
    const sink = new SocketSink(response, endpoint, this.handler.headersFor(request, id), deps, claim);
    const close = () => {
      leave(sink);
      sink.closed();
    };
    response.on('close', close);
    // A pipelined response has no socket until its turn, and is never told if that socket closes first.
    if (!response.socket) {
      request.socket.setMaxListeners(0).once('close', close);
      response.on('close', () => request.socket.off('close', close));
    }
    return sink;
  }

  read(sink: SocketSink, { endpoint, deps }: Place, done: (body: Rope | Body | ErrorResponse) => void): void {
    const type = endpoint.kind === 'relay' && endpoint.takesForm && this.head.headers['content-type'];
    readBody(this.response.req, sink, deps, (bytes) => {
      if (!(bytes instanceof Rope) || !type || !FORM.test(type)) return done(bytes);
      import('./read-form.js')
        .then(({ readForm }) => readForm(bytes.joined(), type))
        .then(done)
        .catch((error) => done(errorResponseFor(error, deps.observers)));
    });
  }

  turnAway(id: string, error: ErrorResponse, endpoint: Endpoint = styleOf(this.head).endpoint): void {
    sendError(this.response, endpoint, error, this.handler.headersFor(this.response.req, id));
  }

  abort(): void {
    this.response.destroy();
  }
}
