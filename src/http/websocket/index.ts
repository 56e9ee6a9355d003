// The Responses API over a WebSocket. A connection's code, and the library, load at the first handshake.
import { type Client, type ErrorResponse, holderOf, keyIn } from '../../core/index.js';
import { OUT_OF_MEMORY } from '../../core/memory.js';
import type { HttpCarrier } from '../http-carrier.js';
import { newRequestId } from '../reply.js';
import type { RequestHandler } from '../request-handler.js';
import type { Connection } from './connection.js';

const CHECK_EVERY_MS = 1000;

export const SHUTTING_DOWN: ErrorResponse = {
  status: 503,
  code: 'shutting_down',
  message: 'The proxy is shutting down. Connect again.',
  retryAfterMs: 1000,
};

/** The open WebSockets. */
export class WebSockets {
  private readonly connections = new Set<Connection>();
  private checks: NodeJS.Timeout | undefined;

  constructor(private readonly handler: RequestHandler) {}

  /** Takes a handshake. Its key is checked now, and again at each turn. */
  async accept(carrier: HttpCarrier): Promise<void> {
    const { handler } = this;
    const { req: request } = carrier.response;
    const refuse = (error: ErrorResponse, client?: Client) =>
      handler.turnAway(newRequestId(), carrier, error, undefined, client);
    try {
      const client = await handler.identify(request);
      if ('status' in client) return refuse(client);
      const { Connection } = await import('./connection.js');
      if (handler.isDraining) return refuse(SHUTTING_DOWN, client);
      if (request.socket.destroyed) return;

      const connection = new Connection(
        handler,
        request,
        holderOf({ client, token: keyIn(request.headers) }),
      );
      if (!connection.open()) return refuse(OUT_OF_MEMORY, client);
      carrier.response.detachSocket(request.socket);
      this.connections.add(connection);
      request.socket.once('close', () => this.connections.delete(connection));
      this.checks ??= setInterval(() => this.check(), CHECK_EVERY_MS).unref();
    } catch (error) {
      handler.snapshot.deps.observers.crashed(error);
      request.socket.destroy();
    }
  }

  /** Closes each connection that is between turns and past a time limit, or all such if the proxy is draining. */
  check(): void {
    for (const connection of this.connections) connection.check();
  }

  close(): void {
    clearInterval(this.checks);
    for (const connection of this.connections) connection.giveWay(SHUTTING_DOWN);
  }
}
