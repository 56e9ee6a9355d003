import type { ClientStyle, ListedModel } from '../../../../src/core/index.js';
import { chatEndpoint } from './index.js';

/** OpenAI's list has no limits, so clients look for them under the names that OpenRouter, vLLM, Groq and LiteLLM use. */
const model = ({ id, window, outputLimit }: ListedModel) => ({
  id,
  object: 'model',
  created: 0,
  owned_by: 'understudy',
  context_length: window,
  context_window: window,
  max_model_len: window,
  max_input_tokens: window,
  max_output_tokens: outputLimit,
  max_completion_tokens: outputLimit,
});

/** Any client that no other style recognises is answered as OpenAI would answer it. */
export const openAiStyle: ClientStyle = {
  endpoint: chatEndpoint,
  recognises: () => true,
  modelPaths: ['/v1/models/:id{.+}?', '/models/:id{.+}?'],
  model,
  modelList: (models) => ({ object: 'list', data: models.map(model) }),
};

/**
 * Codex decodes a list named `models`. An entry there would replace its own for that model, instructions and tools
 * included, so the list is empty and Codex keeps what it knows.
 */
export const codexStyle: ClientStyle = {
  ...openAiStyle,
  recognises: ({ url }) => /[?&]client_version=/.test(url),
  modelList: (models) => ({ ...openAiStyle.modelList(models), models: [] }),
};
