import type { ClientStyle, ListedModel } from '../../../../src/core/index.js';
import { geminiEndpoint } from './index.js';

const model = ({ id, window, outputLimit }: ListedModel) => ({
  name: `models/${id}`,
  displayName: id,
  inputTokenLimit: window,
  outputTokenLimit: outputLimit,
  supportedGenerationMethods: ['generateContent', 'streamGenerateContent', 'countTokens'],
});

export const googleStyle: ClientStyle = {
  endpoint: geminiEndpoint,
  // Under `/v1`, Google's clients are known by where they put their key.
  recognises: ({ url, headers }) => /^\/v1beta\/|[?&]key=/.test(url) || 'x-goog-api-key' in headers,
  modelPaths: ['/v1beta/models/:id{.+}?', '/v1/models/:id{.+}?'],
  model,
  modelList: (models) => ({ models: models.map(model) }),
};
