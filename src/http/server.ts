import { once } from 'node:events';
import { createServer, type Server } from 'node:http';
import { Server as TcpServer } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { getRequestListener } from '@hono/node-server';
import type { ErrorResponse, Limits } from '../core/index.js';
import type { App } from '../features/feature.js';
import type { RequestHandler } from './request-handler.js';
import { onClientError } from './upload.js';
import { routeUpgrades, UpgradableRequest } from './websocket/upgrade.js';

// Longer than a load balancer's usual 60 s, so that it is never we who close a socket it is about to use.
const KEEP_ALIVE_MS = 75_000;
// How long new calls are still taken while others run, for a load balancer to notice /readyz.
const LAME_DUCK_MS = 5000;
const LAST_WORDS_MS = 1000;
const POLL_MS = 20;

const SHUTTING_DOWN: ErrorResponse = {
  status: 503,
  code: 'shutting_down',
  message: 'The proxy is shutting down, and this call did not finish in time (drain).',
};

export function createHttpServer(app: App, limits: Limits): Server {
  // An embedding program's own Request and Response are left alone.
  const listener = getRequestListener(app.fetch, {
    // HTTP/1.0 needs no Host header.
    hostname: 'localhost',
    overrideGlobalObjects: false,
    autoCleanupIncoming: false,
  });
  const server = createServer(
    {
      keepAliveTimeout: KEEP_ALIVE_MS,
      connectionsCheckingInterval: 1000,
      IncomingMessage: UpgradableRequest,
    },
    listener,
  )
    .on('clientError', onClientError)
    .on('upgrade', routeUpgrades(listener));
  applyLimits(server, limits);
  return server;
}

export function applyLimits(server: Server, { bodyTimeoutMs }: Limits): void {
  server.headersTimeout = server.requestTimeout = bodyTimeoutMs;
}

/** Lets running calls finish, ends those that outlast `drainMs` with an error, and closes. */
export async function drain(server: Server, handler: RequestHandler, drainMs: number): Promise<void> {
  const deadline = performance.now() + drainMs;
  const untilIdle = async (latest: number) => {
    while (handler.open.size > 0 && performance.now() < latest) await sleep(POLL_MS);
  };
  handler.isDraining = true;
  handler.webSockets.check();
  await untilIdle(Math.min(deadline, performance.now() + LAME_DUCK_MS));
  // An HTTP server's own `close` stops enforcing `body_timeout`, and a stalled upload would then be waited on for ever.
  const closed = server.listening ? once(TcpServer.prototype.close.call(server), 'close') : undefined;
  server.closeIdleConnections();
  // A request may be on its way over a socket that was just accepted.
  await sleep(POLL_MS);
  await untilIdle(deadline);
  for (const sink of handler.open.members()) sink.interrupt(SHUTTING_DOWN);
  await untilIdle(performance.now() + LAST_WORDS_MS);
  server.closeAllConnections();
  handler.webSockets.close();
  await closed;
  server.close();
  // The calls that were just cut off have yet to be reported.
  await sleep(POLL_MS);
}
