// A target's `params` in this dialect.
import type { Body, UpstreamRequest } from '../../../src/core/index.js';
import {
  eachTool,
  formatIn,
  functionOf,
  type ParamRules,
  paramNamed,
  withoutForeignSampling,
} from '../common/params.js';
import { formatOf } from './content.js';

/** The API refuses a lower limit. */
export const MIN_OUTPUT_TOKENS = 16;

const SHARED = new Set(
  `temperature top_p user safety_identifier tools tool_choice parallel_tool_calls top_logprobs moderation
  store metadata service_tier prompt_cache_key prompt_cache_retention`.split(/\s+/),
);

export const RESPONSES_PARAMS: ParamRules = {
  spellings: {
    max_tokens: { at: ['max_output_tokens'] },
    max_completion_tokens: { at: ['max_output_tokens'] },
    reasoning_effort: { at: ['reasoning.effort'] },
    verbosity: { at: ['text.verbosity'] },
    user: { at: ['user', 'safety_identifier'] },
    response_format: {
      at: ['text.format'],
      value(given) {
        const format = formatIn(given);
        return format && formatOf(format);
      },
    },
    // Left out, `strict` would be true here and false in chat.
    tools: { at: ['tools'], value: eachTool((tool) => ({ type: 'function', strict: false, ...tool })) },
    tool_choice: {
      at: ['tool_choice'],
      value: (given) => (functionOf(given) ? { type: 'function', ...functionOf(given) } : given),
    },
  },
  shares: (name) => SHARED.has(name),
};

/** A request to relay, in which the target's params have been set, as the API takes it. */
export function fitParams(upstream: UpstreamRequest): Body {
  const { target } = upstream;
  const body = withoutForeignSampling(upstream, RESPONSES_PARAMS);
  const setsLimit = paramNamed(target, 'max_tokens') ?? paramNamed(target, 'max_completion_tokens');
  return setsLimit && Number(body.get('max_output_tokens')) < MIN_OUTPUT_TOKENS
    ? body.with({ max_output_tokens: MIN_OUTPUT_TOKENS })
    : body;
}
