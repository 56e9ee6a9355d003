import {
  type Body,
  type Capability,
  estimatePrompt,
  isObject,
  type Policy,
  type PolicyContext,
  type Target,
  Trait,
  withParams,
} from '../../src/core/index.js';

// The estimate is rough, so a prompt near the edge is left for the provider to judge.
const WINDOW_MARGIN = 1.1;
// No text has this many times the tokens that its size suggests.
const DENSEST_TEXT = 4;

const NEEDS: Record<Capability, { name: string; isIn(body: Body): boolean }> = {
  tools: { name: 'tools', isIn: (body) => body.hasItems('tools') || body.hasItems('functions') },
  vision: { name: 'images (vision)', isIn: hasImage },
  json_schema: { name: 'a JSON schema (json_schema)', isIn: hasSchema },
};

/** Passes over a target that cannot honour the request, rather than let it answer a different one. */
export const skipUnable: Policy = {
  hold(context, target) {
    const lacks = whatItLacks(context, target);
    return lacks === undefined ? undefined : { kind: 'out', reason: 'unsupported', lacks };
  },
};

function whatItLacks(context: PolicyContext, target: Target): string | undefined {
  const endpoint = context.call.endpoint.name;
  const { provider, capabilities } = target;
  if (!provider.endpoints.includes(endpoint)) return `calls to the ${endpoint} endpoint`;
  const body = withParams(context.body, target);
  if (capabilities) {
    const missing = Object.entries(NEEDS).filter(
      ([capability, need]) => capabilities[capability as Capability] === false && need.isIn(body),
    );
    if (missing.length > 0) return missing.map(([, need]) => need.name).join(' or ');
  }
  return provider.wire.lacks(endpoint, body, target) ?? overflow(context, target, body);
}

function overflow({ call, state, now }: PolicyContext, target: Target, body: Body): string | undefined {
  const window = target.contextWindow;
  if (!window || call.endpoint.name !== 'chat' || (call.route.compression && !call.parent)) return undefined;
  if (body.roughTokens * DENSEST_TEXT < window) return undefined;
  const tokens = Math.round(estimatePrompt(body) * (state.learned(target, 'tokenRatio', now) ?? 1));
  if (tokens <= window * WINDOW_MARGIN) return undefined;
  return `about ${tokens} tokens in its context window of ${window} (context_window)`;
}

function hasImage(body: Body): boolean {
  if (!body.mayHave(Trait.media)) return false;
  const turns = body.get('messages') ?? body.get('input');
  const parts = Array.isArray(turns) ? turns.flatMap((turn) => turn?.content) : [];
  return parts.some((part) => part?.type === 'image_url' || part?.type === 'input_image');
}

function hasSchema(body: Body): boolean {
  const text = body.get('text');
  const format = isObject(text) ? text.format : body.get('response_format');
  return isObject(format) && format.type === 'json_schema';
}
