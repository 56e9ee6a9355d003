import {
  type Attempt,
  attemptsOn,
  type Body,
  blamesKey,
  dialectFor,
  dialectOf,
  type Editor,
  type Endpoint,
  editPrompt,
  type Key,
  type Learner,
  type PolicyContext,
  type Provider,
  type Reference,
  type Selector,
  type SessionStore,
  type Turn,
} from '../../src/core/index.js';
import { type Maker, readMaker, writeMaker } from '../../src/core/maker.js';

/** A longer history is parsed only if the route could send it astray. */
const MAX_TOKENS_ALWAYS_READ = 4000;

type Made = Reference & Maker;

/** What a reply made belongs to the account that made it. It goes back to that key, and to no other. */
export const responseAffinity: Selector & Editor & Learner = {
  // A stream's response can be cancelled while it runs.
  committed: ({ call, sessionData }, attempt) =>
    call.stream && attempt.leg === 0 ? entriesOf(attempt, sessionData, false) : undefined,

  ended({ sessionData, attempts, sentToClient }, attempt) {
    const hasJoined = attempt.leg > 0 && (sentToClient || attempt.rescue === 'continuation');
    return (hasJoined ? attempts : [attempt]).flatMap((leg) => entriesOf(leg, sessionData, hasJoined));
  },

  // Among targets that share the load, the maker goes first.
  order(context) {
    const { targets } = context;
    if (targets.every(({ priority }, index) => priority === index)) return undefined;
    const [latest] = madeIn(context, context.body);
    const rank = ({ name }: Provider) => (name === latest?.provider ? 0 : 1);
    return (
      latest && targets.toSorted((a, b) => a.priority - b.priority || rank(a.provider) - rank(b.provider))
    );
  },

  pickKey(context, target) {
    const { name, keys } = target.provider;
    if (keys.length === 1) return undefined;
    const own = madeIn(context, context.body).filter(({ provider }) => provider === name);
    const made = own.find(({ needs }) => needs) ?? own[0];
    const key = keys.find(({ fingerprint }) => fingerprint === made?.fingerprint);
    if (!key || made?.needs) return key;
    // What the request can do without is not worth waiting for.
    const wasRefused = attemptsOn(context, target).some(
      (tried) => tried.key === key && blamesKey(tried.failure?.reason),
    );
    return wasRefused || context.state.cooldown(target, key, context.now) ? undefined : key;
  },

  hold(context, { provider }) {
    const lost = madeIn(context, context.body).find(
      (made) => made.needs && (made.isPartial || made.provider !== provider.name),
    );
    if (!lost) return undefined;
    const whose = lost.isPartial ? 'the answer was joined from several' : `${lost.provider} made it`;
    return { kind: 'out', reason: 'unsupported', lacks: `${lost.needs}: ${whose}` };
  },

  edit(context, target, body, key) {
    const { endpoint } = context.call;
    if (dialectFor(context, target)?.name !== endpoint.name) return undefined;
    const others = madeIn(context, body).filter(
      (made) => !made.needs && isAnothers(made, target.provider, key),
    );
    return others.length > 0
      ? { kind: 'revision', body: withoutReferences(endpoint, body, others) }
      : undefined;
  },
};

/** The request with the turns that hold these references retold in plain words. */
export function withoutReferences(endpoint: Endpoint, body: Body, references: readonly Reference[]): Body {
  const names = new Set(references.map(({ name }) => name));
  const dialect = dialectOf(endpoint);
  return editPrompt(endpoint, body, (prompt) => {
    const referencesIn = (turn: Turn) =>
      dialect.references?.(dialect.writePrompt({ ...prompt, turns: [turn] }, body)) ?? [];
    const turns = prompt.turns.map((turn) =>
      referencesIn(turn).some(({ name }) => names.has(name)) ? retold(turn) : turn,
    );
    return { ...prompt, turns };
  });
}

function entriesOf({ references, target, key }: Attempt, sessionData: SessionStore, isPartial: boolean) {
  const maker = writeMaker({ provider: target.provider.name, fingerprint: key.fingerprint, isPartial });
  return references.map((name) => sessionData.entry(name, maker));
}

/** What was said and called in a turn, with nothing of its maker's. */
function retold({ role, index, parts }: Turn): Turn {
  return { role, index, parts: parts.filter(({ kind }) => kind !== 'reasoning' && kind !== 'opaque') };
}

/** A key that the provider no longer has may have been renewed, for the same account. */
function isAnothers({ provider, fingerprint }: Made, { name, keys }: Provider, key: Key): boolean {
  return provider !== name || keys.some((other) => other !== key && other.fingerprint === fingerprint);
}

/** The references whose makers are known, the latest first. */
function madeIn(context: PolicyContext, body: Body): Made[] {
  const { references } = dialectOf(context.call.endpoint);
  if (!references || (body.roughTokens > MAX_TOKENS_ALWAYS_READ && !mayStray(context, body))) return [];
  return body.derive(references).flatMap((reference) => {
    const maker = readMaker(context.sessionData.get(reference.name));
    return maker ? { ...reference, ...maker } : [];
  });
}

/** The route has several accounts that speak the caller's dialect, or may have joined an answer that the request needs. */
function mayStray({ call: { route, endpoint } }: PolicyContext, body: Body): boolean {
  const { mayNeedMaker } = dialectOf(endpoint);
  const joins = route.resume || route.continuation > 0 || route.repairToolCalls;
  if (joins && mayNeedMaker && body.derive(mayNeedMaker)) return true;
  const providers = route.targets
    .filter(({ dialects }) => dialects.includes(endpoint.name))
    .map(({ provider }) => provider);
  return providers.some((provider) => provider !== providers[0] || provider.keys.length > 1);
}
