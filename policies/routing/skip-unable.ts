import {
  BadRequest,
  type Body,
  type Capability,
  dialectFor,
  type Endpoint,
  estimatePrompt,
  lackIn,
  lessonOf,
  mediaIn,
  type Overflow,
  type PolicyContext,
  promptOf,
  type Selector,
  type Target,
  type TargetDialect,
  type Unavailable,
  withParams,
} from '../../src/core/index.js';
import { getsPlaceholders, withPlaceholders } from '../../src/core/placeholders.js';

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
      (body.mayInclude('schema') || body.mayInclude('Schema')) &&
      promptOf(endpoint, body).options.format?.schema !== undefined,
  },
};

/** Passes over a target that cannot honour the request, rather than let it answer a different one. */
export const skipUnable: Selector = {
  hold(context, target) {
    const { endpoint } = context.call;
    const dialect = dialectFor(context, target);
    if (!dialect)
      return unable(
        `calls to the ${[endpoint.name, endpoint.operation ?? []].flat().join('/')} endpoint (endpoints)`,
      );
    if (!endpoint.dialect) return undefined;
    const body = withParams(context.body, target, endpoint);
    try {
      const lacks = lackOf(dialect, endpoint, body, target);
      if (lacks === undefined) return tooSmall(context, target, body);
      const edited = withPlaceholders(context, body);
      if (!edited || lackOf(dialect, endpoint, edited, target) !== undefined) return unable(lacks);
      const hold = { kind: 'out', reason: 'unsupported', lacks, takesPlaceholders: true } as const;
      return tooSmall(context, target, edited) ?? (getsPlaceholders(context, target) ? undefined : hold);
    } catch (error) {
      // The provider decides what to say of a history that makes no sense.
      if (error instanceof BadRequest) return undefined;
      throw error;
    }
  },
};

function unable(lacks: string, overflow?: Overflow): Unavailable {
  return { kind: 'out', reason: 'unsupported', lacks, overflow };
}

const lackOf = (dialect: TargetDialect, endpoint: Endpoint, body: Body, target: Target) =>
  missing(endpoint, body, target) ?? lackIn(dialect, endpoint, body, target);

function missing(endpoint: Endpoint, body: Body, { capabilities }: Target): string | undefined {
  if (!capabilities) return undefined;
  const names = Object.entries(NEEDS)
    .filter(
      ([capability, need]) => capabilities[capability as Capability] === false && need.isIn(endpoint, body),
    )
    .map(([, need]) => need.name);
  return names.length > 0 ? names.join(' or ') : undefined;
}

function tooSmall(context: PolicyContext, target: Target, body: Body): Unavailable | undefined {
  const { call } = context;
  // Only the operator's word can rule a target out. The catalogue may be wrong, and a learned window out of date.
  const { window } = target.profile;
  if (!window || (call.route.compression && !call.parent) || body.roughTokens * DENSEST_TEXT < window)
    return undefined;
  const ratio = lessonOf(context, target, 'tokenRatio') ?? 1;
  const tokens = Math.round(estimatePrompt(call.endpoint, body) * ratio);
  if (tokens <= window * WINDOW_MARGIN) return undefined;
  return unable(`about ${tokens} tokens in its context window of ${window} (context_window)`, {
    tokens,
    window,
  });
}
