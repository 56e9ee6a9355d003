// What kind of field an error names, in any dialect's spelling.

/** A pattern for the names of the limit on an answer's tokens. */
export const LIMIT = String.raw`(?:max(?:imum)?[_ ]?(?:(?:completion|output|new|gen)[_ ]?)?(?:tokens?|len\b)|num_predict)`;
const LIMIT_FIELD = new RegExp(`^${LIMIT}$`);
const SAMPLING_FIELD =
  /^(?:temperature|top_[pka]|(?:min|typical)_p|seed|(?:frequency|presence|repetition|repeat)_penalty)$/;

export const isLimitField = (name: string): boolean => LIMIT_FIELD.test(name);

/** Without one of these, an answer still has the form that the caller asked for. */
export const isSamplingField = (name: string): boolean => SAMPLING_FIELD.test(name);
