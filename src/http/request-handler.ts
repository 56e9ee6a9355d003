import type { IncomingMessage, ServerResponse } from 'node:http';
import { ENDPOINTS, styleOf } from '../../providers/index.js';
import {
  type Body,
  type Call,
  type Client,
  type EndedRequest,
  type Endpoint,
  type ErrorResponse,
  holderOf,
  keyIn,
  outcomeOf,
  type RequestHead,
  type Rope,
  type RoutedEndpoint,
  reportOf,
} from '../core/index.js';
import { errorResponseFor } from '../engine/loop.js';
import { newBatch } from '../transport/batch.js';
import type { Identity } from './access.js';
import { accountCall, isAboutReply } from './account-call.js';
import { type Arrival, callOf, type Rejection } from './call.js';
import { Capacity } from './capacity.js';
import type { CallerSink, Carrier, Place } from './carrier.js';
import { HttpCarrier } from './http-carrier.js';
import type { InFlightSet } from './in-flight-set.js';
import { type ApiPath, apiPathOf, BAD_PATH, withoutQuery } from './paths.js';
import { type HeaderList, newRequestId } from './reply.js';
import type { ConfigSnapshot } from './snapshot.js';
import { WebSockets } from './websocket/index.js';
import { isUpgrade } from './websocket/upgrade.js';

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
  message:
    'The proxy carries a WebSocket only at /v1/responses. Use HTTP, or connect to the provider directly.',
  final: true,
};

export const headOf = ({ headers, url = '' }: IncomingMessage): RequestHead => ({ headers, url });

/** Lets requests in: checks who calls and whether there is room, reads the body, and hands the call on. */
export class RequestHandler {
  readonly capacity: Capacity<CallerSink>;
  readonly open: InFlightSet<CallerSink>;
  readonly webSockets = new WebSockets(this);
  isDraining = false;
  private readonly inBatch = newBatch();
  private readonly leave = (sink: CallerSink) => this.capacity.leave(sink);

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
  admit<Own extends CallerSink>(endpoint: RoutedEndpoint, carrier: Carrier<Own>): void {
    const { snapshot } = this;
    const { headers, url, params } = carrier.head;
    const id = newRequestId();
    const token = endpoint.key(carrier.head);
    this.withIdentity(token, carrier, (client) => {
      if ('status' in client) return this.turnAway(id, carrier, client, endpoint);
      const turnAway = (rejection: Rejection) => this.turnAway(id, carrier, rejection, endpoint, client);
      const place = this.placeFor({ id, endpoint, client, token }, snapshot);
      if ('status' in place) return turnAway(place);
      const sink = this.capacity.enter(carrier.open(place));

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
        else serveAndReport(snapshot, call, sink, carrier);
      };
      carrier.read(sink, place, (body) =>
        'status' in body ? turnAway(body) : this.inBatch(() => begin(body)),
      );
    });
  }

  /** Takes any other request for a provider's API. False if nothing serves it. */
  admitOther(request: IncomingMessage, response: ServerResponse): boolean {
    const path = apiPathOf(request.url as string);
    const carrier = new HttpCarrier(this, response);
    const wantsSocket = /websocket/i.test(request.headers.upgrade ?? '');
    // However it is spelt, a routed call must not get past its route.
    const routed = path && request.method === 'POST' && ENDPOINTS.get(path.meant.toLowerCase());
    if (isUpgrade(request)) this.webSockets.accept(carrier);
    else if (!path || wantsSocket) this.turnAway(newRequestId(), carrier, path ? NO_WEBSOCKETS : BAD_PATH);
    else if (routed) this.admit(routed, carrier);
    else if (this.snapshot.deps.config.passthrough || isAboutReply(path, this.snapshot.deps.config))
      this.passThrough(path, carrier);
    else return false;
    return true;
  }

  turnAway(
    id: string,
    carrier: Carrier,
    { model, ...refusal }: Rejection,
    endpoint?: Endpoint,
    client?: Client,
  ): void {
    const { url, headers } = carrier.head;
    carrier.turnAway(id, refusal, endpoint, client);
    this.snapshot.deps.observers.turnedAway(id, refusal, { path: withoutQuery(url), model, client, headers });
  }

  private passThrough(path: ApiPath, carrier: HttpCarrier): void {
    const { snapshot } = this;
    const { response } = carrier;
    const id = newRequestId();
    const token = keyIn(carrier.head.headers);
    this.withIdentity(token, carrier, (client) => {
      if ('status' in client) return this.turnAway(id, carrier, client);
      const call = accountCall({ id, client, token, path }, response.req, response, snapshot);
      if ('status' in call) return this.turnAway(id, carrier, call, undefined, client);
      const place = this.placeFor(call, snapshot);
      if ('status' in place) return this.turnAway(id, carrier, place, undefined, client);
      const sink = this.capacity.enter(carrier.open(place));
      serveAndReport(snapshot, { ...call, memory: sink.claim }, sink, carrier);
    });
  }

  /** Goes on once the caller is known, which for a plain key is at once. */
  private withIdentity(token: string, carrier: Carrier, proceed: (client: Identity) => void): void {
    const { access, deps } = this.snapshot;
    const found = access.identify(carrier.head.headers, token);
    if (!(found instanceof Promise)) return proceed(found);
    found
      .catch((error) => errorResponseFor(error, deps.observers))
      // A caller who left in the meantime would never give its place back.
      .then((client) => carrier.isGone || proceed(client))
      .catch((error) => {
        deps.observers.crashed(error);
        carrier.abort();
      });
  }

  /** Finds a request its place, or says why it gets none. Nothing of its body has been read. */
  private placeFor(
    arrival: Pick<Call, 'id' | 'endpoint' | 'client' | 'token'>,
    { screen, deps }: ConfigSnapshot,
  ): Place | ErrorResponse {
    const { id, endpoint, client } = arrival;
    // This comes first, so that nobody gives way to a request that would be refused anyway.
    const refusal = screen(client, endpoint);
    if (refusal) return refusal;
    const claim = this.capacity.claim(holderOf(arrival), deps.config.limits.maxInFlight);
    return claim ? { id, endpoint, claim, deps, leave: this.leave } : TOO_BUSY;
  }
}

async function serveAndReport(
  { serve, deps }: ConfigSnapshot,
  call: Call,
  sink: CallerSink,
  carrier: Carrier,
): Promise<void> {
  let report: EndedRequest;
  try {
    if (carrier.answersItself?.(call, sink)) return;
    report = await serve(call, sink);
  } catch (error) {
    const refusal = errorResponseFor(error, deps.observers);
    sink.refuse(refusal);
    report = reportOf(call, deps.clock(), outcomeOf(refusal), refusal);
  }
  deps.observers.requestEnded(report);
}
