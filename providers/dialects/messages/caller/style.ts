import type { ClientStyle } from '../../../../src/core/index.js';
import { messagesEndpoint } from './index.js';

const model = (id: string) => ({ type: 'model', id, display_name: id, created_at: '1970-01-01T00:00:00Z' });

export const anthropicStyle: ClientStyle = {
  endpoint: messagesEndpoint,
  // Anthropic's clients send their API's version with every request.
  recognises: ({ url, headers }) => /^(?:\/v1)?\/messages/.test(url) || 'anthropic-version' in headers,
  modelPaths: ['/v1/models/:id{.+}?'],
  model,
  modelList: (ids) => ({
    data: ids.map(model),
    has_more: false,
    first_id: ids[0] ?? null,
    last_id: ids.at(-1) ?? null,
  }),
};
