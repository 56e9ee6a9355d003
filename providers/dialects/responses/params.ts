// A target's `params` in this dialect.
import { eachTool, functionOf, paramMap } from '../common/params.js';
import { formatIn, type OwnParams } from '../common/with-params.js';
import { formatOf } from './content.js';

const MIN_OUTPUT_TOKENS = 16;

const SHARED = new Set(
  `temperature top_p user safety_identifier tools tool_choice parallel_tool_calls top_logprobs moderation
  store metadata service_tier prompt_cache_key prompt_cache_retention`.split(/\s+/),
);

export const responsesParams = paramMap({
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
});

export const ownParams: OwnParams = {
  shares: (name) => SHARED.has(name),
  fit: (body, params) =>
    (params.max_tokens ?? params.max_completion_tokens) &&
    Number(body.get('max_output_tokens')) < MIN_OUTPUT_TOKENS
      ? body.with({ max_output_tokens: MIN_OUTPUT_TOKENS })
      : body,
};
