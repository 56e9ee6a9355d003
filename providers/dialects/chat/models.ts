// A preset says little about the server: people give `type: openai` to any compatible one. A model's name says more.

const REASONING = /(?:^|\/)(?:o\d|gpt-(?:[5-9]|[12]\d))(?![a-z\d])/;
const HOSTED = /^(?:ft:)?(?:o\d\b|gpt-\d|chatgpt-)/;

/** The o-series, and GPT from 5 on. They refuse `max_tokens`, and sampling fields while they reason. */
export const isOpenAiReasoner = (model: string): boolean => REASONING.test(model);

export const isOpenAiModel = (model: string): boolean => HOSTED.test(model);
