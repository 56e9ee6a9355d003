// A provider's type says little about the server behind it. A model's name says more.

export const isOpenAiModel = (model: string): boolean =>
  /^(?:ft:)?(?:o\d\b|gpt-\d|codex-|chatgpt-)/.test(model);

/** The o-series, and GPT from 5 on. */
export const isReasoningModel = (model: string): boolean =>
  /(?:^|\/)(?:o\d|codex|gpt-(?:[5-9]|[12]\d))(?![a-z\d])/.test(model);
