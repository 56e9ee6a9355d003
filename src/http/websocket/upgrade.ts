// Gets a WebSocket's handshake from Node's HTTP server to the proxy's usual routing.
import { IncomingMessage, type RequestListener, ServerResponse } from 'node:http';
import type { Socket } from 'node:net';

// The proxy of `understudy run` has its secret before the path, and removes that only after Node has asked.
const PATH = /^(?:\/[\da-f]{32})?(?:\/v1)?\/responses\/?(?:\?|$)/;

/**
 * Node stops reading as HTTP every request whose `upgrade` is true, and some clients offer HTTP/2 that way with each
 * request. Node 20 has no option to choose among them, so this class keeps the flag only for our own WebSocket.
 */
export class UpgradableRequest extends IncomingMessage {
  declare private asksToUpgrade: boolean;

  get upgrade(): boolean {
    if (!this.asksToUpgrade || this.method === 'CONNECT') return this.asksToUpgrade;
    const { method, url = '', headers } = this;
    return method === 'GET' && PATH.test(url) && headers.upgrade?.toLowerCase() === 'websocket';
  }

  set upgrade(value: boolean) {
    this.asksToUpgrade = value;
  }
}

export const isUpgrade = (request: IncomingMessage): boolean =>
  request instanceof UpgradableRequest && request.upgrade;

/** Makes a listener for `upgrade` that gives the handshake a response, so that it can be refused like any request. */
export function routeUpgrades(listener: RequestListener) {
  return (
    request: IncomingMessage,
    socket: Socket & { _httpMessage?: ServerResponse },
    head: Buffer,
  ): void => {
    // Behind a pipelined request, the socket still belongs to that one's response.
    if (socket._httpMessage) return void socket.destroy();
    socket.on('error', () => socket.destroy()).unshift(head);
    const response = new ServerResponse(request).once('finish', () => socket.destroySoon());
    response.shouldKeepAlive = false;
    response.assignSocket(socket);
    listener(request, response);
  };
}
