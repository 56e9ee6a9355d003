import { phrases, Q } from '../pattern.js';
import { CAPS } from '../sizes.js';
import { codes, type Rule } from './rule.js';

/** One request is larger than a whole minute's tokens, so no wait would let it in. */
export const OVER_THE_ALLOWANCE: readonly Rule[] = [
  { reason: 'payload_too_large', says: phrases`request too large for …… on (?:input |output )?tokens per` },
];

/** A plan has a smaller window than its model. The status may blame the key, but a shorter prompt passes. */
export const OVER_THE_PLAN: readonly Rule[] = [
  {
    reason: 'context_overflow',
    given: { statuses: [400, 401, 402, 403] },
    says: phrases`
      \b(?:only (?:supports|allows|includes|covers)|(?:supports|allows|includes|covers) (?:only|at most|up to)|is (?:limited to|capped at)) ~\d[km]?[ -](?:tokens? (?:of )?)?context
      (?:supports|allows) (?:only|at most|up to) \d{1,9}[km]?[ -](?:tokens? (?:of )?)?context
      context (?:length |window |size )?(?:is )?(?:limited to|capped at) ~ (?:on|for|in) (?:your|the|this) ~(?:plan|tier|subscription)
    `,
  },
];

const CONTEXT = '(?:context|ctx)[ _]?(?:length|window|size|limit)';

/**
 * Errors about size. If one gives both the prompt's tokens and the window, `sizeUp` then decides between
 * `context_overflow` and `output_cap`.
 */
export const SIZE: readonly Rule[] = [
  {
    // These name `max_tokens`, but the limit is on the prompt and the output together.
    reason: 'context_overflow',
    says: phrases`
      (?:\+|plus|and) ${Q}max_(?:new_)?tokens${Q}(?: \(\d{1,10}\))? (?:must|exceed|cannot|should)
      max_total_tokens \(|input and ~output tokens|available_tokens:|input token count is
    `,
  },
  { reason: 'output_cap', says: CAPS },
  {
    reason: 'context_overflow',
    codes: codes`
      context_length_exceeded context_window_exceeded exceed_context_size_error model_max_prompt_tokens_exceeded
      tokens_limit_reached prompt_too_long input_too_long context_too_large
    `,
    says: phrases`
      max(?:imum)? (?:allowed )?(?:context|prompt|input|sequence|model) (?:length|window|size|tokens)
      (?:exceed(?:s|ed|ing)?|(?:longer|greater|larger|more) than|too (?:long|large) for|fit (?:in|within)|beyond|overflows?) …${CONTEXT}
      ${CONTEXT} ~(?:exceed|overflow|is only|of only|too small|is full)|context(?: the|_)? ?overflow|context is full|ContextWindowExceeded
      (?:prompt|input|messages?|conversation|context|history|query)(?: length| tokens?)?(?: \([\w ]{1,20}\))?(?: is| was| are)? too (?:long|large)
      (?:prompt|input|messages?|total)[ _](?:tokens?|length|characters)…(?:exceed|must be less|too (?:long|large)|over limit|out of range)
      (?:prompt|input) exceeds|(?:input|prompt) (?:token|characters?) limit|prompt (?:is|has|contains) \d{3,10} tokens|(?<!_)tokens? ~exceeds? ~(?:limit|max)|exceed(?:s|ed)? ~token limit|token limit exceeded|^token limit\b
      too many (?:input |total |prompt )?(?:text )?(?:tokens|bytes)
      reduce the length of|range of input length|max_(?:seq|model)_len|inputs${Q} must have less than
      expected maxLength: \d{5}
      (?:输入|上下文|prompt|文本|对话|tokens?).{0,12}(?:超长|过长|太长|超过|超出|超限)
    `,
    unless: { says: /\b(?:image|file|audio|pdf) (?:size |is )?(?:exceeds|too large)/i },
  },
  {
    reason: 'output_cap',
    says: phrases`max(?:imum)?[_ ]?(?:completion|output|new)?[_ ]?tokens${Q}[\w ():=]{0,30}(?:too (?:large|high|big)|exceed)`,
  },
  {
    reason: 'payload_too_large',
    statuses: [413],
    codes: codes`request_too_large payload_too_large image_too_large file_too_large request_json_values_limit_exceeded`,
    says: phrases`
      (?:request|payload|entity|body|image|file)(?: size)?(?: is| was)? too (?:large|big)
      (?:request|payload|body|image|file|message)(?: body)?(?: size| length)?(?: \([\w. ]{1,20}\)| \d{1,12})? exceed
      exceed(?:s|ed)? …\d ?(?:bytes|[kmg]i?b)\b|max bytes (?:to|per)
      string too long. Expected a string with maximum length \d{7}
      请求体.{0,6}(?:过大|超)
    `,
  },
];

/** A refusal that no other rule explains, and that talks of too many tokens. */
export const LIKELY_OVERFLOW: readonly Rule[] = [
  {
    reason: 'context_overflow',
    given: { statuses: [400, 422] },
    says: phrases`
      \btokens?\b~(?:exceed|more than|over the limit|too (?:long|many|large))
      (?:exceed(?:s|ed)?|over|above) ~\btokens\b
      (?:shorten|reduce|shorter) ~(?:prompt|input|messages|conversation)
      ${CONTEXT}
    `,
  },
];
