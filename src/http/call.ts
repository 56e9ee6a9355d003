import type { IncomingHttpHeaders } from 'node:http';
import type { Routing } from '../config/routing.js';
import {
  BadRequest,
  Body,
  type Call,
  type Client,
  type Endpoint,
  type ErrorResponse,
  headerOf,
  type Rope,
} from '../core/index.js';

const MAX_NAME = 256;

export interface Arrival {
  readonly id: string;
  readonly endpoint: Endpoint;
  readonly client: Client;
  readonly headers: IncomingHttpHeaders;
  /** Called when the body is no longer held. */
  readonly onRelease?: () => void;
}

/** Makes a call of a request's bytes, or says why it is none. */
export function callOf(arrival: Arrival, bytes: Rope, routing: Routing, now: number): Call | ErrorResponse {
  const { id, endpoint, client, headers } = arrival;
  try {
    const body = Body.parse(bytes, arrival.onRelease);
    const model = body.get('model');
    if (typeof model !== 'string' || model === '' || model.length > MAX_NAME) {
      throw new BadRequest(`"model" is required, and must be a name of at most ${MAX_NAME} characters.`);
    }
    endpoint.check(body);
    const stream = body.get('stream') ?? false;
    if (typeof stream !== 'boolean') throw new BadRequest('"stream" must be true or false.');

    const route = routing.find(model, endpoint.name, client.direct);
    if (!route) return noRoute(model, routing.namesProvider(model));
    const isDirect = route.name === 'direct' && client.direct;
    if (client.routes && !client.routes.includes(route.name) && !isDirect) {
      const message = `The client "${client.name}" may not use the route "${route.name}".`;
      return { status: 403, code: 'route_not_allowed', message, param: 'model' };
    }
    const session = headerOf(headers, 'x-session-id') ?? endpoint.session(body, headers);
    return {
      id,
      endpoint,
      route,
      client,
      body,
      stream: stream && endpoint.dialect !== undefined,
      session: typeof session === 'string' && session ? session.slice(0, MAX_NAME) : undefined,
      headers,
      startedAt: now,
      deadline: now + route.timeouts.totalMs,
      parent: undefined,
    };
  } catch (error) {
    if (!(error instanceof BadRequest)) throw error;
    const encoding = headers['content-encoding'];
    const message = encoding
      ? `A request with content-encoding "${encoding}" cannot be read.`
      : error.message;
    return { status: 400, code: 'bad_request', message };
  }
}

function noRoute(model: string, namesProvider: boolean): ErrorResponse {
  const hint = namesProvider
    ? "A client needs `direct: true` to ask for a provider's model by name."
    : 'GET /v1/models lists the routes.';
  return {
    status: 404,
    code: 'model_not_found',
    message: `No route is named "${model}". ${hint}`,
    param: 'model',
  };
}
