import {
  BadRequest,
  type Body,
  dialectFor,
  estimateTurns,
  isDegraded,
  type Policy,
  type PolicyContext,
  promptOf,
  type Steps,
  type Target,
} from '../../src/core/index.js';

/** Below this, a history is read in a millisecond or two. */
const MIN_BYTES = 512 * 1024;

const isRead = () => true;

/** Parses a huge history in steps, where the choice of a target would otherwise parse it all at once. */
export const readAhead: Policy = {
  choose(context) {
    const { body } = context;
    if (body.sourceLength < MIN_BYTES || body.hasDerived(isRead) || !willBeRead(context)) return undefined;
    return { kind: 'work', steps: read(context, body) };
  },
};

/** Only a first try that is relayed as it is can do without. */
function willBeRead(context: PolicyContext): boolean {
  const { call, attempts, targets, state, now } = context;
  const first = targets[0] as Target;
  const window = first.contextWindow ?? (call.route.compression && state.learned(first, 'window', now));
  if (attempts.length > 0 || window || dialectFor(context, first)?.name !== call.endpoint.name) return true;
  return (
    state.fact('breaker', first.breakerKey)?.open === true ||
    isDegraded(state.fact('degradation', first.breakerKey), now)
  );
}

function* read({ call, targets }: PolicyContext, body: Body): Steps<undefined> {
  body.derive(isRead);
  try {
    for (const name of body.names()) {
      body.get(name);
      yield;
    }
    const prompt = promptOf(call.endpoint, body);
    yield;
    if (call.route.compression || targets.some(({ contextWindow }) => contextWindow))
      yield* estimateTurns(prompt);
  } catch (error) {
    // What to say of a history that makes no sense is for whoever reads it next.
    if (!(error instanceof BadRequest)) throw error;
  }
}
