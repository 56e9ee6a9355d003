import { expect, test } from 'vitest';
import { endpointNamed } from '../../../providers/index.js';
import { resolveConfig } from '../../../src/config/index.js';
import { Routing } from '../../../src/config/routing.js';
import { ANONYMOUS, Rope } from '../../../src/core/index.js';
import { cacheKey } from '../../../src/features/cache/key.js';
import { callOf } from '../../../src/http/call.js';
import { HELLO } from '../../support/proxy.js';

const cache = { ttl: '1m' };
const fallback = {
  provider: 'anthropic',
  model: 'claude-haiku-4-5',
  params: { temperature: 0 },
  price: { input: 1, output: 5 },
};
const config = {
  providers: { openai: { keys: ['k'] }, anthropic: { keys: ['k'] } },
  routes: {
    chat: { targets: ['openai/gpt-4.1', fallback], cache, resume: true },
    '*': { targets: ['openai/*'], cache },
  },
};

// Release 0.1.0 gave these keys, and what it left in Redis is filed under them.
test.each([
  ['chat', '9fb6c51618df2c41495793f6a0a8ce32d973d252e0613b6f867d27f6b234ae53'],
  ['gpt-5', 'cfb0432d7c77ca4fe8485a18163e383ca45dbba0d7365f50ade5dbd6c4d405d2'],
])('the key of a request for %s is that of format 1', (model, key) => {
  const arrival = {
    id: 'id',
    ...endpointNamed('chat'),
    client: ANONYMOUS,
    headers: { authorization: 'Bearer t' },
  };
  const bytes = new Rope().add(Buffer.from(JSON.stringify({ model, messages: HELLO })));
  expect(cacheKey(callOf(arrival, bytes, new Routing(resolveConfig(config, { env: {} })), 0))).toBe(key);
});
