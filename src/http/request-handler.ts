import type { IncomingMessage, ServerResponse } from 'node:http';
import { ENDPOINTS, styleOf } from '../../providers/index.js';
import {
  type Body,
  type Call,
  type Client,
  type Endpoint,
  type ErrorResponse,
  holderOf,
  keyIn,
  outcomeOf,
  type Report,
  type RequestHead,
  Rope,
  type RoutedEndpoint,
  reportOf,
} from '../core/index.js';
import { errorResponseFor } from '../engine/loop.js';
import { newBatch } from '../transport/batch.js';
import type { Identity } from './access.js';
import { accountCall, isAboutReply } from './account-call.js';
import { type Arrival, callOf, type Rejection } from './call.js';
import { Capacity } from './capacity.js';
import type { InFlightSet } from './in-flight-set.js';
import { type ApiPath, apiPathOf, BAD_PATH, withoutQuery } from './paths.js';
import { readBody } from './read-body.js';
import { type HeaderList, newRequestId, sendError } from './reply.js';
import type { ConfigSnapshot } from './snapshot.js';
import { SocketSink } from './socket-sink.js';

const TOO_BUSY: ErrorResponse = {
  status: 503,
  code: 'proxy_overloaded',
  message: 'The proxy has as many calls in flight as it may (limits.max_in_flight). Try again shortly.',
  retryAfterMs: 1000,
};

// Clients that try a WebSocket first take this status as the sign to use HTTP.
const NO_WEBSOCKETS: ErrorResponse = {
  status: 426,
  code: 'websocket_not_supported',
  message: 'The proxy does not carry WebSockets. Use HTTP, or connect to the provider directly.',
  final: true,
};
const FORM = /^multipart\/form-data/i;

export const headOf = ({ headers, url = '' }: IncomingMessage): RequestHead => ({ headers, url });

/** Lets requests in: checks who calls and whether there is room, reads the body, and hands the call on. */
export class RequestHandler {
  readonly open: InFlightSet<SocketSink>;
  isDraining = false;
  private readonly inBatch = newBatch();
  private readonly capacity: Capacity<SocketSink>;

  constructor(public snapshot: ConfigSnapshot) {
    this.capacity = new Capacity(snapshot.deps.memory);
    this.open = this.capacity.open;
  }

  /** The headers that every reply has. */
  headersFor(request: IncomingMessage, id: string): HeaderList {
    const headers = ['x-request-id', id];
    const { origin } = request.headers;
    if (origin !== undefined && this.snapshot.access.allowsOrigin(origin)) {
      headers.push(
        'access-control-allow-origin',
        origin,
        'access-control-expose-headers',
        '*',
        'vary',
        'origin',
      );
    }
    if (this.isDraining) headers.push('connection', 'close');
    return headers;
  }

  /** The client that sent a request for no endpoint, such as one for the model list. */
  async identify(request: IncomingMessage): Promise<Identity> {
    const head = headOf(request);
    return this.snapshot.access.identify(request.headers, styleOf(head).endpoint.key(head));
  }

  /** Takes a call that is routed by its `model`. */
  admit(
    endpoint: RoutedEndpoint,
    request: IncomingMessage,
    response: ServerResponse,
    params?: RequestHead['params'],
  ): void {
    const { snapshot } = this;
    const { headers, url = '' } = request;
    const token = endpoint.key({ headers, url, params });
    this.withIdentity(token, response, (client) =>
      this.admitAs(client, { endpoint, token, params }, response, snapshot),
    );
  }

  private admitAs(
    client: Identity,
    { endpoint, token, params }: Pick<Arrival, 'endpoint' | 'token' | 'params'>,
    response: ServerResponse,
    snapshot: ConfigSnapshot,
  ): void {
    const { req: request } = response;
    const { headers, url = '' } = request;
    const id = newRequestId();
    if ('status' in client) return this.turnAway(id, response, client, endpoint);
    const turnAway = (rejection: Rejection) => this.turnAway(id, response, rejection, endpoint, client);
    const sink = this.letIn({ id, endpoint, client, token }, response);
    if (!(sink instanceof SocketSink)) return turnAway(sink);

    const arrival: Arrival = {
      id,
      endpoint,
      client,
      token,
      access: snapshot.access,
      headers,
      url,
      params,
      memory: sink.claim,
      onRelease: () => sink.discharge(),
    };
    const begin = (body: Rope | Body) => {
      const call = callOf(arrival, body, snapshot.routing, snapshot.deps.clock());
      if ('status' in call) turnAway(call);
      else serveAndReport(snapshot, call, sink);
    };
    readBody(request, sink, snapshot.deps, (bytes) => {
      if (!(bytes instanceof Rope)) return turnAway(bytes);
      const type = endpoint.kind === 'relay' && endpoint.takesForm && headers['content-type'];
      if (!type || !FORM.test(type)) return this.inBatch(() => begin(bytes));
      import('./read-form.js')
        .then(({ readForm }) => readForm(bytes.joined(), type))
        .then(begin)
        .catch((error) => turnAway(errorResponseFor(error, snapshot.deps)));
    });
  }

  /** Takes any other request for a provider's API. False if nothing serves it. */
  admitOther(request: IncomingMessage, response: ServerResponse): boolean {
    const path = apiPathOf(request.url as string);
    const wantsSocket = /websocket/i.test(request.headers.upgrade ?? '');
    // However it is spelt, a routed call must not get past its route.
    const routed = path && request.method === 'POST' && ENDPOINTS.get(path.meant.toLowerCase());
    if (!path || wantsSocket) this.turnAway(newRequestId(), response, path ? NO_WEBSOCKETS : BAD_PATH);
    else if (routed) this.admit(routed, request, response);
    else if (this.snapshot.deps.config.passthrough || isAboutReply(path, this.snapshot.deps.config))
      this.passThrough(path, request, response);
    else return false;
    return true;
  }

  private passThrough(path: ApiPath, request: IncomingMessage, response: ServerResponse): void {
    const { snapshot } = this;
    const id = newRequestId();
    const token = keyIn(request.headers);
    this.withIdentity(token, response, (client) => {
      if ('status' in client) return this.turnAway(id, response, client);
      const call = accountCall({ id, client, token, path }, request, response, snapshot);
      if ('status' in call) return this.turnAway(id, response, call, undefined, client);
      const sink = this.letIn(call, response);
      if (sink instanceof SocketSink) serveAndReport(snapshot, { ...call, memory: sink.claim }, sink);
      else this.turnAway(id, response, sink, undefined, client);
    });
  }

  /** Goes on once the caller is known, which for a plain key is at once. */
  private withIdentity(token: string, response: ServerResponse, proceed: (client: Identity) => void): void {
    const { access, deps } = this.snapshot;
    const { req: request } = response;
    const found = access.identify(request.headers, token);
    if (!(found instanceof Promise)) return proceed(found);
    found
      .catch((error) => errorResponseFor(error, deps))
      // A caller who left in the meantime would never give its place back.
      .then((client) => request.destroyed || response.destroyed || proceed(client))
      .catch((error) => {
        deps.observers.crashed(error);
        response.destroy();
      });
  }

  /** Gives a request its place, or says why it gets none. Nothing of its body has been read. */
  private letIn(
    arrival: Pick<Call, 'id' | 'endpoint' | 'client' | 'token'>,
    response: ServerResponse,
  ): SocketSink | ErrorResponse {
    const { capacity, snapshot } = this;
    const { id, endpoint, client } = arrival;
    const { req: request } = response;
    // This comes first, so that nobody gives way to a request that would be refused anyway.
    const refusal = snapshot.screen(client, endpoint);
    if (refusal) return refusal;
    const claim = capacity.claim(holderOf(arrival), snapshot.deps.config.limits.maxInFlight);
    if (!claim) return TOO_BUSY;

    const sink = new SocketSink(response, endpoint, this.headersFor(request, id), snapshot.deps, claim);
    capacity.enter(sink);
    const close = () => {
      capacity.leave(sink);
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

  private turnAway(
    id: string,
    response: ServerResponse,
    { model, ...refusal }: Rejection,
    endpoint?: Endpoint,
    client?: Client,
  ): void {
    const { req: request } = response;
    const path = withoutQuery(request.url as string);
    sendError(response, endpoint ?? styleOf(headOf(request)).endpoint, refusal, this.headersFor(request, id));
    this.snapshot.deps.observers.turnedAway(id, refusal, { path, model, client, headers: request.headers });
  }
}

async function serveAndReport({ serve, deps }: ConfigSnapshot, call: Call, sink: SocketSink): Promise<void> {
  let report: Report;
  try {
    report = await serve(call, sink);
  } catch (error) {
    const refusal = errorResponseFor(error, deps);
    sink.refuse(refusal);
    report = reportOf(call, deps.clock(), outcomeOf(refusal), refusal);
  }
  deps.observers.requestEnded(report);
}
