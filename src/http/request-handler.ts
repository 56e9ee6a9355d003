import type { IncomingMessage, ServerResponse } from 'node:http';
import {
  type Call,
  type Endpoint,
  type ErrorResponse,
  outcomeOf,
  type Report,
  Rope,
  reportOf,
} from '../core/index.js';
import { errorResponseFor } from '../engine/loop.js';
import { newBatch } from '../transport/batch.js';
import { type Arrival, callOf } from './call.js';
import { InFlightSet } from './in-flight-set.js';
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

/** Lets requests in: checks who calls and whether there is room, reads the body, and hands the call on. */
export class RequestHandler {
  readonly open = new InFlightSet<SocketSink>();
  isDraining = false;
  private readonly inBatch = newBatch();

  constructor(public snapshot: ConfigSnapshot) {}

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

  admit(endpoint: Endpoint, request: IncomingMessage, response: ServerResponse): void {
    const { snapshot } = this;
    const { config, clock } = snapshot.deps;
    const id = newRequestId();
    const headers = this.headersFor(request, id);
    const turnAway = (refusal: ErrorResponse) => {
      sendError(response, endpoint, refusal, headers);
      snapshot.deps.observers.turnedAway(id, refusal);
    };

    const client = snapshot.access.identify(request.headers);
    if ('status' in client) return turnAway(client);
    if (this.open.size >= config.limits.maxInFlight) return turnAway(TOO_BUSY);

    const sink = new SocketSink(response, endpoint, headers, snapshot.deps);
    const place = this.open.add(sink);
    const close = () => this.open.remove(sink, place) && sink.closed();
    response.on('close', close);
    // A pipelined response has no socket until its turn, and is never told if that socket closes first.
    if (!response.socket) {
      request.socket.setMaxListeners(0).once('close', close);
      response.on('close', () => request.socket.off('close', close));
    }
    const arrival: Arrival = {
      id,
      endpoint,
      client,
      headers: request.headers,
      onRelease: () => sink.discharge(),
    };
    readBody(request, sink, snapshot.deps, (bytes) => {
      if (!(bytes instanceof Rope)) return turnAway(bytes);
      this.inBatch(() => {
        const call = callOf(arrival, bytes, snapshot.routing, clock());
        if ('status' in call) turnAway(call);
        else serveAndReport(snapshot, call, sink);
      });
    });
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
