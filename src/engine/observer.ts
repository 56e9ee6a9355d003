import type {
  Attempt,
  Call,
  Client,
  EndedRequest,
  ErrorResponse,
  HeaderMap,
  Provider,
} from '../core/index.js';

/** As much as was known of a request when it was turned away. The path and the model are the caller's own text. */
export interface Unrouted {
  readonly path?: string;
  readonly model?: string;
  readonly client?: Client;
  readonly headers?: HeaderMap;
}

/** Listens to what the proxy does. It runs on the hot path, so it only counts or queues. */
export interface Observer {
  /** Called for every attempt, including those of subrequests. */
  attemptEnded?(call: Call, attempt: Attempt): void;
  /** Called once for each caller's request that named a route. */
  requestEnded?(report: EndedRequest): void;
  /** A request was refused before it had a route: a bad key, a bad body, an unknown path, no room. */
  turnedAway?(id: string, refusal: ErrorResponse, request?: Unrouted): void;
  leftQueue?(provider: Provider, waitedMs: number): void;
  /** The proxy's own code threw an exception. */
  crashed?(error: unknown): void;
}

/** Tells every observer. An observer that throws does not fail the request. */
export class Observers implements Required<Observer> {
  all: Observer[] = [];

  attemptEnded(call: Call, attempt: Attempt): void {
    this.tell((observer) => observer.attemptEnded?.(call, attempt));
  }

  requestEnded(report: EndedRequest): void {
    this.tell((observer) => observer.requestEnded?.(report));
  }

  turnedAway(id: string, refusal: ErrorResponse, request?: Unrouted): void {
    this.tell((observer) => observer.turnedAway?.(id, refusal, request));
  }

  leftQueue(provider: Provider, waitedMs: number): void {
    this.tell((observer) => observer.leftQueue?.(provider, waitedMs));
  }

  crashed(error: unknown): void {
    for (const observer of this.all) observer.crashed?.(error);
  }

  private tell(news: (observer: Observer) => void): void {
    for (const observer of this.all) {
      try {
        news(observer);
      } catch (error) {
        this.crashed(error);
      }
    }
  }
}
