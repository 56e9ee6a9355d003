import {
  type Body,
  type Call,
  compact,
  digest,
  headerOf,
  nameOfClient,
  type Route,
  tenantOf,
} from '../../core/index.js';
import { FORMAT } from './entry.js';
import { identityOf } from './identity.js';

/** The headers that change an answer on any route. A target's `forward_headers` count as well. */
const TELLING_HEADERS = ['openai-beta', 'anthropic-beta', 'x-understudy-pin'];

const traits = new WeakMap<Route, { fingerprint: string; headers: string[] }>();

/** Stands for everything that affects a call's answer, and is the same in every replica. */
export function cacheKey(call: Call, body: Body = call.body): string {
  const { endpoint, model, stream, headers } = call;
  // A dialect may have these in its path, where the body does not show them.
  const asked = [endpoint.name, endpoint.answersInList, model, stream];
  const route = traitsOf(call.route);
  const told = route.headers.map((name) => headerOf(headers, name));
  const names = body.names().filter((name) => name !== 'stream');
  return digest(
    JSON.stringify([FORMAT, ownerOf(call), asked, route.fingerprint, told, names.sort()]),
    // The text, not the value: parsing would round big integers, and reorder a schema's numeric keys.
    ...names.map((name) => compact(body.raw(name) as string)),
  );
}

/** Whose cache a request uses. Where no key is checked, the token is all that tells one caller from another. */
export function ownerOf({ client, token, callersKey }: Call): object {
  // An answer from a caller's own account is for that account alone.
  const account = callersKey?.caller?.id;
  return nameOfClient(client) ? { client: tenantOf(client), account } : { token, account };
}

export const fingerprintOf = (route: Route): string => traitsOf(route).fingerprint;

export const tellingHeaders = (route: Route): readonly string[] => traitsOf(route).headers;

function traitsOf(route: Route) {
  let known = traits.get(route);
  if (!known) {
    const forwarded = route.targets.flatMap(({ forwardHeaders }) => forwardHeaders);
    known = {
      fingerprint: digest(JSON.stringify(identityOf(route))),
      headers: [...new Set([...TELLING_HEADERS, ...forwarded])],
    };
    traits.set(route, known);
  }
  return known;
}
