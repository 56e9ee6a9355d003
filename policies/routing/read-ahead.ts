import {
  BadRequest,
  type Body,
  dialectFor,
  estimateTurns,
  lessonOf,
  type PolicyContext,
  promptOf,
  type Steps,
  type Target,
  type Work,
} from '../../src/core/index.js';

/** Below this, a history is read in a millisecond or two. */
const MIN_BYTES = 512 * 1024;

const isRead = () => true;

/**
 * The work of parsing a huge history in steps, if this target needs it parsed: to translate it, or to see whether it
 * fits. Parsing it all at once would stall every other request.
 */
export function readAhead(context: PolicyContext, target: Target): Work | undefined {
  const { call, body } = context;
  if (body.sourceLength < MIN_BYTES || !call.endpoint.dialect || body.hasDerived(isRead)) return undefined;
  const window = target.profile.window ?? (call.route.compression && lessonOf(context, target, 'window'));
  const isRelayed = dialectFor(context, target)?.name === call.endpoint.name;
  return window || !isRelayed ? { kind: 'work', steps: read(context, body) } : undefined;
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
    if (call.route.compression || targets.some(({ profile }) => profile.window)) yield* estimateTurns(prompt);
  } catch (error) {
    // The next reader of a history that makes no sense reports the error.
    if (!(error instanceof BadRequest)) throw error;
  }
}
