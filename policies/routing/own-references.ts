import {
  type Body,
  type Config,
  dialectOf,
  type Editor,
  hasSeveralTenants,
  type PolicyContext,
  type Reference,
  type Selector,
} from '../../src/core/index.js';
import { withoutReferences } from './response-affinity.js';

/** Replicas tell each other what a client has made within a tenth of a second, and its next request may be quicker. */
const SHARING_MS = 1000;
const RECHECK_MS = 50;

/**
 * Keeps a client from using what another's requests left at a provider, since they all share its keys. What is not
 * known to be this client's may be another's. Undefined where there is no other tenant.
 */
export function ownReferences(config: Config): (Selector & Editor) | undefined {
  if (!hasSeveralTenants(config)) return undefined;
  const { redis } = config;
  return {
    choose(context) {
      const { call, now, attempts } = context;
      if (attempts.length > 0) return undefined;
      const [unknown] = unknownIn(context, call.body, 'refuse');
      if (!unknown) return undefined;
      if (redis && now < call.startedAt + SHARING_MS) return { kind: 'wait', until: now + RECHECK_MS };
      // A reference's name begins with its kind, as in `thread ID`.
      const [kind] = unknown.name.split(' ', 1);
      const message = `The request names a stored ${kind} that this client is not known to have made in the last day. Send the whole history, or set "store" on the route.`;
      return { kind: 'give-up', error: { status: 404, code: `${kind}_not_found`, message, final: true } };
    },

    edit(context, _target, body) {
      const unknown = unknownIn(context, body, 'leave-out');
      if (unknown.length === 0) return undefined;
      return { kind: 'revision', body: withoutReferences(context.call.endpoint, body, unknown) };
    },
  };
}

function unknownIn(
  { call, sessionData }: PolicyContext,
  body: Body,
  action: Reference['ifUnknown'],
): Reference[] {
  const { references, mayLookUp } = dialectOf(call.endpoint);
  if (!references || (mayLookUp && !body.derive(mayLookUp))) return [];
  return body
    .derive(references)
    .filter(
      ({ name, needs, ifUnknown = needs ? 'refuse' : 'pass' }) =>
        ifUnknown === action && sessionData.get(name) === undefined,
    );
}
