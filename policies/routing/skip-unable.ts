import {
  BadRequest,
  type Body,
  type Capability,
  dialectFor,
  type Endpoint,
  estimatePrompt,
  lackIn,
  mediaIn,
  type Policy,
  type PolicyContext,
  promptOf,
  type Target,
  withParams,
} from '../../src/core/index.js';

// The estimate is rough, so a prompt near the edge is left for the provider to judge.
const WINDOW_MARGIN = 1.1;
// No text has this many times the tokens that its size suggests.
const DENSEST_TEXT = 4;

const NEEDS: Record<Capability, { name: string; isIn(endpoint: Endpoint, body: Body): boolean }> = {
  tools: { name: 'tools', isIn: (endpoint, body) => endpoint.summary(body).hasTools },
  vision: {
    name: 'images (vision)',
    isIn: (endpoint, body) =>
      body.mayInclude('image') &&
      mediaIn(promptOf(endpoint, body)).some(({ type }) => type.startsWith('image/')),
  },
  json_schema: {
    name: 'a JSON schema (json_schema)',
    isIn: (endpoint, body) =>
      body.mayInclude('schema') && promptOf(endpoint, body).options.format?.schema !== undefined,
  },
};

/** Passes over a target that cannot honour the request, rather than let it answer a different one. */
export const skipUnable: Policy = {
  hold(context, target) {
    const lacks = whatItLacks(context, target);
    return lacks === undefined ? undefined : { kind: 'out', reason: 'unsupported', lacks };
  },
};

function whatItLacks(context: PolicyContext, target: Target): string | undefined {
  const { endpoint, expandedBody } = context.call;
  const dialect = dialectFor(context, target);
  if (!dialect)
    return `calls to the ${[endpoint.name, endpoint.operation ?? []].flat().join('/')} endpoint (endpoints)`;
  if (!endpoint.dialect) return undefined;
  const body = withParams((dialect.name !== endpoint.name && expandedBody) || context.body, target, endpoint);
  try {
    return (
      missing(endpoint, body, target) ??
      lackIn(dialect, endpoint, body, target) ??
      overflow(context, target, body)
    );
  } catch (error) {
    // What to say of a history that makes no sense is for the provider to decide.
    if (error instanceof BadRequest) return undefined;
    throw error;
  }
}

function missing(endpoint: Endpoint, body: Body, { capabilities }: Target): string | undefined {
  if (!capabilities) return undefined;
  const names = Object.entries(NEEDS)
    .filter(
      ([capability, need]) => capabilities[capability as Capability] === false && need.isIn(endpoint, body),
    )
    .map(([, need]) => need.name);
  return names.length > 0 ? names.join(' or ') : undefined;
}

function overflow({ call, state, now }: PolicyContext, target: Target, body: Body): string | undefined {
  const window = target.contextWindow;
  if (!window || (call.route.compression && !call.parent) || body.roughTokens * DENSEST_TEXT < window)
    return undefined;
  const ratio = state.learned(target, 'tokenRatio', now) ?? 1;
  const tokens = Math.round(estimatePrompt(call.endpoint, body) * ratio);
  if (tokens <= window * WINDOW_MARGIN) return undefined;
  return `about ${tokens} tokens in its context window of ${window} (context_window)`;
}
