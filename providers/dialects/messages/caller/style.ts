import type { ClientStyle, ListedModel } from '../../../../src/core/index.js';
import { messagesEndpoint } from './index.js';

const model = ({ id, window, outputLimit }: ListedModel) => ({
  type: 'model',
  id,
  display_name: id,
  created_at: '1970-01-01T00:00:00Z',
  max_input_tokens: window ?? null,
  max_tokens: outputLimit ?? null,
});

export const anthropicStyle: ClientStyle = {
  endpoint: messagesEndpoint,
  // Anthropic's clients send their API's version with every request.
  recognises: ({ url, headers }) => /^(?:\/v1)?\/messages/.test(url) || 'anthropic-version' in headers,
  modelPaths: ['/v1/models/:id{.+}?'],
  model,
  modelList: (models) => ({
    data: models.map(model),
    has_more: false,
    first_id: models[0]?.id ?? null,
    last_id: models.at(-1)?.id ?? null,
  }),
};
