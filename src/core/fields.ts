// The kinds of top-level field that a request has, in any dialect's spelling.

/** A pattern for the names of the limit on an answer's tokens. */
export const LIMIT = String.raw`(?:max(?:imum)?[_ ]?(?:(?:completion|output|new|gen)[_ ]?)?(?:tokens?|len\b)|num_predict)`;
const LIMIT_FIELD = new RegExp(`^${LIMIT}$`);
const SAMPLING_FIELD =
  /^(?:temperature|top_[pka]|(?:min|typical)_p|seed|(?:frequency|presence|repetition|repeat)_penalty)$/;
const CONTENT_FIELD =
  /^(?:model|messages|input|contents|prompt|system(?:Instruction|_instruction)?|instructions|prediction|previous_response_id|conversation|query|documents)$/;
const LABEL_FIELD = /^(?:user|seed|safety_identifier|prompt_cache_key|session_id|(?:client_)?metadata)$/;

/** The names that a conversation's list of messages goes by. */
export const HISTORY_FIELDS = ['messages', 'input', 'contents'];

/** The names of the field that can forbid tool calls. */
export const TOOL_CHOICE_FIELDS = ['tool_choice', 'toolConfig', 'tool_config'];

export const isLimitField = (name: string): boolean => LIMIT_FIELD.test(name);

/** Without one of these, an answer still has the form that the caller asked for. */
export const isSamplingField = (name: string): boolean => SAMPLING_FIELD.test(name);

/** It says what is asked, as opposed to how the model should answer. */
export const isContentField = (name: string): boolean => CONTENT_FIELD.test(name);

/** Its value is an arbitrary one of the caller's, such as an id. */
export const isLabelField = (name: string): boolean => LABEL_FIELD.test(name);
