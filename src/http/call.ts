import type { Routing } from '../config/routing.js';
import {
  BadRequest,
  Body,
  type Call,
  type Client,
  type ErrorResponse,
  headerOf,
  type RequestHead,
  type Rope,
  type Route,
  type RoutedEndpoint,
} from '../core/index.js';
import { type Access, refuseBlocked } from './access.js';
import { takeLogin } from './login.js';

const MAX_NAME = 256;
// A client waits for a count before it can go on, and an estimate is at hand.
const MAX_COUNT_MS = 5000;

export interface Arrival extends RequestHead {
  readonly id: string;
  readonly endpoint: RoutedEndpoint;
  readonly client: Client;
  readonly token: string;
  readonly access: Access;
  readonly memory?: Call['memory'];
  /** Called when the body is no longer held. */
  readonly onRelease?: () => void;
}

/** Why a request never reached the engine. */
export interface Rejection extends ErrorResponse {
  /** The one that was asked for, if the request got that far. */
  readonly model?: string;
}

/** Makes a call of a request's JSON or its form, or says why it is none. */
export function callOf(
  arrival: Arrival,
  given: Rope | Body,
  routing: Routing,
  now: number,
): Call | Rejection {
  const { id, endpoint, client, token, headers, memory } = arrival;
  try {
    const body = given instanceof Body ? given : Body.parse(given, arrival.onRelease);
    const { model, stream, session, user: named } = endpoint.read(arrival, body);
    const user = endUserFor(client, named);
    if (typeof model !== 'string' || model === '' || model.length > MAX_NAME) {
      throw new BadRequest(`"model" is required, and must be a name of at most ${MAX_NAME} characters.`);
    }

    const route = routing.find(model, endpoint.name, client.direct);
    if (!route) return { ...noRoute(model, routing.namesProvider(model)), model };
    const refusal = refuseBlocked(client, user) ?? forbidden(client, route, body);
    if (refusal) return { ...refusal, model };
    const totalMs = route.timeouts.totalMs + (route.waitOutMs ?? 0);
    const login = takeLogin(headers, route, arrival.access);
    return {
      id,
      endpoint,
      model,
      route,
      client,
      token,
      callersKey: login.callersKey,
      body,
      stream,
      session: nameOf(headerOf(headers, 'x-session-id') ?? session),
      user,
      headers: login.headers,
      memory,
      startedAt: now,
      deadline: now + (endpoint.kind === 'count' ? Math.min(totalMs, MAX_COUNT_MS) : totalMs),
      parent: undefined,
    };
  } catch (error) {
    if (!(error instanceof BadRequest)) throw error;
    return { status: 400, code: 'bad_request', message: error.message };
  }
}

const nameOf = (given: unknown) =>
  typeof given === 'string' && given ? given.slice(0, MAX_NAME) : undefined;

/** Nothing that a request says can override the end user that its token was signed for. */
export const endUserFor = ({ subject }: Client, named: unknown): string | undefined =>
  subject?.user ?? nameOf(named);

function forbidden(client: Client, route: Route, body: Body): ErrorResponse | undefined {
  const { name, routes, direct, subject } = client;
  if (!routes || (direct && route.name === 'direct')) return undefined;
  // A token may be allowed fewer routes than its client.
  const who = subject ? 'This signed token' : `The client "${name}"`;
  const refuse = (what: string, param: string) => {
    return {
      status: 403,
      code: 'route_not_allowed',
      message: `${who} may not use ${what}.`,
      param,
    };
  };
  if (!routes.includes(route.name)) return refuse(`the route "${route.name}"`, 'model');
  // Only `model` itself is replaced, so a `Model` beside it would reach a server that ignores case.
  body.with({ model: undefined }).unambiguous('model');
  // An aggregator serves any model that this field lists.
  const listed = direct ? [] : [body.unambiguous('models') ?? []].flat();
  const isOutside = listed.some((model) => !route.targets.some((target) => target.model === model));
  return isOutside
    ? refuse(`"models" to name a model outside the route "${route.name}"`, 'models')
    : undefined;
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
