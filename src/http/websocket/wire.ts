import type { IncomingMessage } from 'node:http';
import type { Socket } from 'node:net';
import { type ServerOptions, type WebSocket, WebSocketServer } from 'ws';
import type { EngineDeps } from '../../engine/deps.js';

/** How long a client has to answer our closing of the connection. */
const CLOSE_TIMEOUT_MS = 1000;
/** The header and the mask of a client's ping or pong. */
const CONTROL_FRAME_BYTES = 6;

export interface WireListener {
  /** Bytes have come, and `arriving` may have changed. */
  onBytes(): void;
  onMessage(bytes: Buffer): void;
  /** The client has left, or has broken the protocol. */
  onClose(): void;
}

/** Undefined if the handshake is malformed, which the library answers itself. */
export function acceptWire(
  request: IncomingMessage,
  deps: EngineDeps,
  listener: WireListener,
): Wire | undefined {
  const { socket } = request;
  const maxPayload = deps.config.limits.maxBody;
  const options = { noServer: true, clientTracking: false, maxPayload, closeTimeout: CLOSE_TIMEOUT_MS };
  let wire: Wire | undefined;
  new WebSocketServer(options as ServerOptions).handleUpgrade(
    request,
    socket,
    Buffer.alloc(0),
    (webSocket) => {
      wire = new Wire(webSocket, socket, deps.clock, listener);
      socket.setTimeout(deps.config.limits.readTimeoutMs);
    },
  );
  return wire;
}

/** A WebSocket, with what the library leaves to its user: a count of the bytes that it holds, and backpressure. */
export class Wire {
  /** The bytes of a message whose end has not come, and when the first of them did. */
  arriving = 0;
  arrivingSince = 0;

  constructor(
    private readonly webSocket: WebSocket,
    private readonly socket: Socket,
    clock: () => number,
    listener: WireListener,
  ) {
    const discount = ({ length }: Buffer) => {
      this.arriving = Math.max(0, this.arriving - CONTROL_FRAME_BYTES - length);
    };
    webSocket
      .on('ping', discount)
      .on('pong', discount)
      .on('message', (bytes: Buffer) => {
        this.arriving = 0;
        if (this.isOpen) listener.onMessage(bytes);
      })
      .on('error', () => listener.onClose())
      .on('close', () => listener.onClose());
    // The library's own listener runs between these two.
    socket
      .prependListener('data', ({ length }: Buffer) => {
        if (this.arriving === 0) this.arrivingSince = clock();
        this.arriving += length;
      })
      .on('data', () => {
        listener.onBytes();
        this.readNoFasterThanClient();
      })
      .on('timeout', () => this.isBehind && webSocket.terminate());
  }

  get isOpen(): boolean {
    return this.webSocket.readyState === this.webSocket.OPEN;
  }

  /** Some of what was sent still waits for the client to read. */
  get isBehind(): boolean {
    return this.socket.writableLength > 0;
  }

  /** Sends the messages in one write. False asks for no more until `whenSent` calls back. */
  send(messages: readonly string[]): boolean {
    const { socket } = this;
    if (!this.isOpen) return true;
    socket.cork();
    for (const message of messages) this.webSocket.send(message);
    socket.uncork();
    return socket.writableLength < socket.writableHighWaterMark;
  }

  ping(): void {
    if (this.isOpen && !this.isBehind) this.webSocket.ping();
  }

  /** Calls back once all that was sent has left, or the connection has broken. */
  whenSent(callback: () => void): void {
    if (this.isBehind && this.socket.writable) this.socket.write('', () => callback());
    else setImmediate(callback);
  }

  close(code: number, reason: string): void {
    this.webSocket.close(code, reason);
  }

  /** Pings and some messages are answered at once, so a client that never reads could pile those answers up. */
  private readNoFasterThanClient(): void {
    const { webSocket } = this;
    if (!this.isBehind || webSocket.isPaused) return;
    webSocket.pause();
    this.whenSent(() => webSocket.resume());
  }
}
