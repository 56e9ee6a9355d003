import { RESPONSE_ALREADY_SENT } from '@hono/node-server/utils/response';
import { type Context, Hono } from 'hono';
import { CLIENT_STYLES, ENDPOINTS, PATHS, styleOf } from '../../providers/index.js';
import type { ErrorResponse } from '../core/index.js';
import { BUG } from '../engine/loop.js';
import type { App, Feature, FeatureHost } from '../features/feature.js';
import { HttpCarrier } from './http-carrier.js';
import { describeLimits } from './limits.js';
import { findModel, listModels } from './models.js';
import { isForProvider } from './paths.js';
import { newRequestId } from './reply.js';
import { headOf, type RequestHandler } from './request-handler.js';

const PAGES = ['/v1/models', '/v1/limits', '/healthz', '/readyz', '/metrics', '/status', '/status.json'];
const SERVED = [
  ...[...ENDPOINTS.keys()].map((path) => `POST /v1${path}`),
  ...PAGES.map((path) => `GET ${path}`),
].join(', ');

const NEEDS_PASSTHROUGH = 'Files, batches and the like need `passthrough` in the config. ';
const BROWSERS_OWN = /^\/(?:favicon\.ico$|status\/)/;
/** Clients try these to tell whether a server is LM Studio, Ollama, llama.cpp or vLLM, and expect most to fail. */
const SERVER_PROBES = /^\/(?:api\/(?:v[01]\/models|tags|show|version)|(?:v1\/)?props|version)$/;

/** An error in the dialect of whoever asked. */
export function refuse(c: Context, error: ErrorResponse): Response {
  const { status, body } = styleOf(headOf(c.env.incoming)).endpoint.error(error);
  return c.body(body, status as 400, { 'content-type': 'application/json' });
}

export function createApp(handler: RequestHandler, host: FeatureHost, features: readonly Feature[]): App {
  // Hono finds a fixed path fastest in an app that has no patterns and no middleware, so those have apps of their own.
  const app: App = new Hono({ strict: false });
  const patterns: App = new Hono({ strict: false });
  for (const [path, endpoint] of PATHS) {
    const isPattern = path.includes(':');
    (isPattern ? patterns : app).post(path, (c) => {
      handler.admit(
        endpoint,
        new HttpCarrier(handler, c.env.outgoing, isPattern ? c.req.param() : undefined),
      );
      // The answer is written straight to Node's response.
      return RESPONSE_ALREADY_SENT;
    });
  }
  const pages = createPages(handler, host);
  for (const feature of features) feature.routes?.(pages);
  app.notFound((c) => patterns.fetch(c.req.raw, c.env));
  patterns.notFound((c) => {
    const { incoming, outgoing } = c.env;
    const isTaken =
      isForProvider(incoming.method as string, incoming.url as string) &&
      handler.admitOther(incoming, outgoing);
    return isTaken ? RESPONSE_ALREADY_SENT : pages.fetch(c.req.raw, c.env);
  });
  return app;
}

function createPages(handler: RequestHandler, host: FeatureHost): App {
  const app: App = new Hono({ strict: false });

  app.use(async (c, next) => {
    const headers = handler.headersFor(c.env.incoming, newRequestId());
    for (let at = 0; at < headers.length; at += 2) c.header(headers[at] as string, headers[at + 1]);
    const isProbe = c.req.path === '/healthz' || c.req.path === '/readyz';
    // The status page guards itself against other sites, in a way that still works when a reverse proxy rewrites `Host`.
    const { host: name, origin } = c.env.incoming.headers;
    const site = { host: name, origin: c.req.path.startsWith('/status/') ? undefined : origin };
    const refusal = isProbe ? undefined : handler.snapshot.access.checkSite(site);
    return refusal ? refuse(c, refusal) : next();
  });

  app.options('*', (c) => {
    if (c.req.path.startsWith('/status')) return c.notFound();
    c.header('access-control-allow-methods', 'GET, POST, PUT, PATCH, DELETE');
    c.header('access-control-allow-headers', c.req.header('access-control-request-headers'));
    c.header('access-control-max-age', '600');
    return c.body(null, 204);
  });

  app.get('/healthz', (c) => c.json({ status: 'ok' }));
  app.get('/readyz', (c) =>
    handler.isDraining ? c.json({ status: 'draining' }, 503) : c.json({ status: 'ready' }),
  );

  app.on('GET', [...new Set(CLIENT_STYLES.flatMap(({ modelPaths }) => modelPaths))], async (c) => {
    const client = await handler.identify(c.env.incoming);
    if ('status' in client) return refuse(c, client);
    const style = styleOf(headOf(c.env.incoming));
    const id = c.req.param('id');
    const { routing } = handler.snapshot;
    if (id === undefined) return c.json(style.modelList(listModels(host.config, routing, client)));
    const model = findModel(routing, client, id);
    if (model) return c.json(style.model(model));
    return refuse(c, { status: 404, code: 'model_not_found', message: `No route is named "${id}".` });
  });

  app.on('GET', ['/v1/limits', '/limits'], async (c) => {
    const client = await handler.identify(c.env.incoming);
    if ('status' in client) return refuse(c, client);
    c.header('cache-control', 'no-store');
    return c.json(await describeLimits(host, client, c.env.incoming));
  });

  app.notFound(async (c) => {
    const { method, path } = c.req;
    const message = `${method} ${path.slice(0, 200)} is not served. ${host.config.passthrough ? '' : NEEDS_PASSTHROUGH}This proxy serves: ${SERVED}.`;
    const refusal = { status: 404, code: 'unknown_url', message };
    const reply = refuse(c, refusal);
    if (!BROWSERS_OWN.test(path) && !SERVER_PROBES.test(path)) {
      const { deps } = handler.snapshot;
      const { headers } = c.env.incoming;
      const client = await handler.identify(c.env.incoming);
      const known = { path, headers, client: 'status' in client ? undefined : client };
      deps.observers.turnedAway(reply.headers.get('x-request-id') as string, refusal, known);
    }
    return reply;
  });
  app.onError((error, c) => {
    host.crashed(error);
    return refuse(c, BUG);
  });
  return app;
}
