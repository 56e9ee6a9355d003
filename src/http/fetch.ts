import type { Server } from 'node:http';
import type { Socket } from 'node:net';
import { Pool } from 'undici';
import { MemorySocket } from './memory-socket.js';

// This is read once, because a program may put the proxy's own fetch in its place.
const { fetch: nodeFetch } = globalThis;

/** A `fetch` that reaches this server through memory, whatever host its URL names. */
export function fetchFrom(server: Server, isClosed: () => boolean): typeof fetch {
  // Node tracks a server's connections, to time them out and to close them, only once it has heard this event.
  server.emit('listening');
  const dispatcher = new Pool('http://localhost', {
    // The proxy's own timeouts decide how long an answer may take.
    headersTimeout: 0,
    bodyTimeout: 0,
    connect(_address, connected) {
      const [callers, servers] = MemorySocket.pair();
      server.emit('connection', servers);
      process.nextTick(connected, null, callers as unknown as Socket);
    },
  });
  return async (input, init) => {
    if (isClosed()) throw new TypeError('fetch failed: the proxy is closed.');
    return nodeFetch(input, { ...init, dispatcher } as unknown as RequestInit);
  };
}
