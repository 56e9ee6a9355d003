import type { IncomingMessage, ServerResponse } from 'node:http';
import { accountEndpoint } from '../../providers/account.js';
import { completionName } from '../../providers/dialects/chat/fields.js';
import { responseName } from '../../providers/dialects/responses/items.js';
import { styleOf } from '../../providers/index.js';
import {
  Body,
  type Call,
  type Client,
  type Config,
  type ErrorResponse,
  hasSeveralTenants,
  type Provider,
  type Route,
} from '../core/index.js';
import { readMaker } from '../core/maker.js';
import type { EngineDeps } from '../engine/deps.js';
import { takeLogin } from './login.js';
import type { ApiPath } from './paths.js';
import type { ConfigSnapshot } from './snapshot.js';
import { hasBody, openUpload } from './upload.js';

/** OpenAI's and Anthropic's administration, and the keys and billing of gateways. */
const ADMINISTRATION =
  /^\/(?:organi[sz]ations?|projects|admin|dashboard|usage|credits|auth|(?:api[-_])?keys?)\b|\/permissions(?:\/|$)/i;
const RESPONSES = /^\/responses(?:\/([^/]+)|$)/i;
const COMPLETIONS = /^\/chat\/completions(?:\/([^/]+)|$)/i;

const NO_ADMINISTRATION: ErrorResponse = {
  status: 403,
  code: 'administration_not_passed',
  message: "An organisation's administration never passes through the proxy. Call the provider directly.",
};
const NO_LISTING: ErrorResponse = {
  status: 403,
  code: 'listing_not_passed',
  message:
    "A provider's list of stored completions holds every client's, so it does not pass through the proxy. Ask for a completion by its id.",
};
const NOT_FOR_TOKENS: ErrorResponse = {
  status: 403,
  code: 'passthrough_not_allowed',
  message: 'A signed token cannot make this call, since all who make it share one account.',
};
const UNKNOWN_RESPONSE: ErrorResponse = {
  status: 404,
  code: 'response_not_found',
  message:
    'This client made no stored response with that id in the last few hours. One that was translated for its target is not stored there.',
};
const JOINED_RESPONSE: ErrorResponse = {
  status: 409,
  code: 'response_incomplete',
  message: 'That response was joined from several, and its provider holds only a part of it.',
  final: true,
};

/** What the caller sent is never read, so it counts as gone, and no error that might quote it is logged. */
const UNREAD = Body.of({});
UNREAD.release();

interface Account {
  readonly provider: Provider;
  /** That of the key, where it is not the first. */
  readonly fingerprint?: string;
}

/**
 * A request about a stored reply goes to that reply's maker, and so needs no passthrough provider. Chat's stored
 * completions are told apart only where there are several tenants.
 */
export const isAboutReply = ({ meant }: ApiPath, config: Config): boolean =>
  RESPONSES.test(meant) || (hasSeveralTenants(config) && COMPLETIONS.test(meant));

/** Makes a call of a request that belongs to one account, or says why it may not be made. */
export function accountCall(
  { id, client, token, path }: { id: string; client: Client; token: string; path: ApiPath },
  request: IncomingMessage,
  response: ServerResponse,
  { deps, access }: ConfigSnapshot,
): Call | ErrorResponse {
  const { method = '', url = '', headers } = request;
  const account = isAboutReply(path, deps.config)
    ? makerOf(path, method, client, deps)
    : sharedAccount(path, client, deps);
  if ('status' in account) return account;
  const { provider, fingerprint } = account;
  const route = routeFrom(deps.config.directRoutes.get(provider.name) as Route);
  const upload = hasBody(request)
    ? () => openUpload(request, response, deps.config.limits.bodyTimeoutMs)
    : undefined;
  const now = deps.clock();
  const endpoint = accountEndpoint(
    provider,
    { method, path: path.spelt + queryOf(url), fingerprint, upload },
    path.meant,
  );
  const login = takeLogin(headers, route, access);
  // A path such as `/files` is in both vendors' APIs, and one's credential must not reach the other.
  const isForThisApi =
    (styleOf({ headers, url }).endpoint.name === 'messages') === (endpoint.name === 'messages');
  return {
    id,
    endpoint,
    model: '',
    route,
    client,
    token,
    callersKey: isForThisApi ? login.callersKey : undefined,
    body: UNREAD,
    stream: true,
    session: undefined,
    user: client.subject?.user,
    headers: login.headers,
    startedAt: now,
    deadline: now + route.timeouts.totalMs,
    parent: undefined,
  };
}

function sharedAccount({ meant }: ApiPath, client: Client, { config }: EngineDeps): Account | ErrorResponse {
  if (ADMINISTRATION.test(meant)) return NO_ADMINISTRATION;
  if (client.passthrough) return { provider: config.passthrough as Provider };
  if (client.subject) return NOT_FOR_TOKENS;
  const message = `The client "${client.name}" needs \`passthrough: true\` for this call, since all who make it share one account.`;
  return { status: 403, code: 'passthrough_not_allowed', message };
}

function makerOf(
  { meant }: ApiPath,
  method: string,
  client: Client,
  { config, state }: EngineDeps,
): Account | ErrorResponse {
  const completion = COMPLETIONS.exec(meant);
  const [whole, id = ''] = completion ?? (RESPONSES.exec(meant) as string[]);
  if (completion && id === '') return NO_LISTING;
  const maker = readMaker(state.sessionDataOf(client).get((completion ? completionName : responseName)(id)));
  const provider = maker && config.providers.get(maker.provider);
  if (!provider) {
    // Among clients, one that is not known to be this client's may be another's.
    return config.clients.length === 0 && config.passthrough
      ? { provider: config.passthrough }
      : UNKNOWN_RESPONSE;
  }
  if (maker.isPartial && method === 'GET' && whole === meant) return JOINED_RESPONSE;
  return { provider, fingerprint: maker.fingerprint };
}

/** The config says which version of Azure's API is used. `key` is where Google's clients put their own. */
function queryOf(url: string): string {
  const pairs = /\?([^#]*)/.exec(url)?.[1]?.split('&') ?? [];
  const query = pairs.filter((pair) => !/^(?:api-version|key)=/.test(pair)).join('&');
  return query && `?${query}`;
}

const routes = new WeakMap<Route, Route>();

/** A provider's own route, with time for an upload and nothing that reads a request or writes in a reply. */
function routeFrom(direct: Route): Route {
  const { timeouts } = direct;
  const route = routes.get(direct) ?? {
    ...direct,
    name: 'passthrough',
    cache: undefined,
    storeMs: undefined,
    heartbeatMs: 0,
    timeouts: { ...timeouts, firstTokenMs: Math.max(timeouts.firstTokenMs, timeouts.responseMs) },
  };
  routes.set(direct, route);
  return route;
}
