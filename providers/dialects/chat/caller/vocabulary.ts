// What a translation does with each word of a Chat Completions request.
import { fates } from '../../common/vocabulary.js';

const LEGACY_CALLS = 'legacy function calls';
const NOT_TEXT = 'output other than text';

export const FIELDS = fates({
  // The last line is what other vendors add to this dialect.
  carried: `model messages stream stream_options tools tool_choice parallel_tool_calls response_format stop
    max_tokens max_completion_tokens reasoning_effort verbosity temperature top_p seed presence_penalty
    frequency_penalty user safety_identifier prompt_cache_key
    thinking top_k cache_control safety_settings cached_content`,
  leftOut: 'function_call metadata prediction prompt_cache_options prompt_cache_retention service_tier store',
  needs: {
    n: { what: 'n above 1', when: (n) => Number(n) > 1 },
    audio: { what: NOT_TEXT, when: Boolean },
    modalities: { what: NOT_TEXT, when: (kinds) => [kinds].flat().some((kind) => kind !== 'text') },
    functions: LEGACY_CALLS,
    logit_bias: 'logit_bias',
    logprobs: 'logprobs',
    top_logprobs: 'top_logprobs',
    moderation: 'moderation',
    // An empty object asks for a search with the default settings.
    web_search_options: { what: 'web_search_options', when: Boolean },
  },
});

export const ROLES = fates({
  carried: 'system developer user assistant tool',
  needs: { function: LEGACY_CALLS },
});

export const PARTS = fates({
  carried: 'text refusal image_url input_audio file',
  leftOut: 'thinking redacted_thinking reasoning',
});
