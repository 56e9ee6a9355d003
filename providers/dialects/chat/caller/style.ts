import type { ClientStyle } from '../../../../src/core/index.js';
import { chatEndpoint } from './index.js';

const model = (id: string) => ({ id, object: 'model', created: 0, owned_by: 'understudy' });

/** Any client that no other style recognises is answered as OpenAI would answer it. */
export const openAiStyle: ClientStyle = {
  endpoint: chatEndpoint,
  recognises: () => true,
  modelPaths: ['/v1/models/:id{.+}?', '/models/:id{.+}?'],
  model,
  modelList: (ids) => ({ object: 'list', data: ids.map(model) }),
};
