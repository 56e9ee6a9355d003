// What admission needs of the way that a request came by: an HTTP exchange, or a turn on a WebSocket.
import type { IncomingHttpHeaders } from 'node:http';
import type { Body, Call, Client, Endpoint, ErrorResponse, RequestHead, Rope } from '../core/index.js';
import type { EngineDeps } from '../engine/deps.js';
import type { Running, Sink } from '../engine/sink.js';
import type { Claim, Occupant } from './capacity.js';

/** The sink of a request that has been let in. */
export interface CallerSink extends Sink, Occupant {
  readonly running: Running | undefined;
  /** Ends the request from our side, with an error. */
  interrupt(error: ErrorResponse): void;
  /** The engine no longer holds the request's body. */
  discharge(): void;
}

/** A request's place among those in flight. */
export interface Place {
  readonly id: string;
  readonly endpoint: Endpoint;
  readonly claim: Claim;
  readonly deps: EngineDeps;
  /** Gives the place back, once the reply has been sent or the caller has gone. */
  leave(sink: CallerSink): void;
}

export interface Carrier<Own extends CallerSink = CallerSink> {
  readonly head: RequestHead & { readonly headers: IncomingHttpHeaders };
  readonly isGone: boolean;
  open(place: Place): Own;
  read(sink: Own, place: Place, done: (body: Rope | Body | ErrorResponse) => void): void;
  /** May answer a request that has passed admission, which then goes no further. */
  answersItself?(call: Call, sink: Own): boolean;
  /** Refuses a request that never reached the engine. There is no client if it was the key that was refused. */
  turnAway(id: string, error: ErrorResponse, endpoint?: Endpoint, client?: Client): void;
  /** Breaks the connection, after a bug of ours. */
  abort(): void;
}
