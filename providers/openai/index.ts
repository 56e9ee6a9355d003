import type { EndpointName, Wire } from '../../src/core/index.js';

const PATHS: Record<EndpointName, string> = {
  chat: '/chat/completions',
  responses: '/responses',
  embeddings: '/embeddings',
};

export const openai: Wire = {
  lacks: () => undefined,
  request({ endpoint, body, target: { provider, model }, key }) {
    const headers: Record<string, string> = {};
    if (key.secret) headers.authorization = `Bearer ${key.secret}`;
    return {
      path: provider.basePath + PATHS[endpoint] + provider.query,
      headers,
      body: body.with({ model }).bytes(),
    };
  },
};
