// A target's `params` in this dialect, whose names they are written in.
import type { Body, Prompt, UpstreamRequest } from '../../../src/core/index.js';
import { type ParamRules, paramsFor, withExtras } from '../common/params.js';

const THINKING_FIELDS = ['reasoning_effort', 'thinking', 'reasoning'];

const synonymous = (names: string[]) =>
  Object.fromEntries(names.map((name) => [name, { at: [name], synonyms: names }]));

export const CHAT_PARAMS: ParamRules = {
  spellings: {
    // A request with both names for the token limit is refused.
    max_tokens: { at: ['max_tokens', 'max_completion_tokens'] },
    max_completion_tokens: { at: ['max_completion_tokens', 'max_tokens'] },
    ...synonymous(THINKING_FIELDS),
    ...synonymous(['user', 'safety_identifier']),
  },
  shares: () => true,
};

/** A translated request with the target's params as they are written, since chat servers differ in what they take. */
export function withTargetParams(translated: Body, prompt: Prompt, upstream: UpstreamRequest): Body {
  if (!upstream.target.parsedParams) return translated;
  const params = paramsFor(prompt, upstream);
  const format = params.findLast(({ name }) => name === 'response_format')?.value;
  const setsThinking = params.some(({ name, value }) => value !== null && THINKING_FIELDS.includes(name));
  const body = translated.with({
    ...(setsThinking && { reasoning_effort: undefined }),
    // A later leg of an answer has had its format taken away.
    ...(format != null && translated.has('response_format') && { response_format: format }),
  });
  return withExtras(body, params, 'chat');
}
