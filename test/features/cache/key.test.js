import { expect, test } from 'vitest';
import { resolveConfig } from '../../../src/config/index.js';
import { ANONYMOUS, Body } from '../../../src/core/index.js';
import { cacheKey } from '../../../src/features/cache/key.js';
import { HELLO } from '../../support/proxy.js';

const cache = { ttl: '1m' };
const fallback = {
  provider: 'anthropic',
  model: 'claude-haiku-4-5',
  params: { temperature: 0 },
  price: { input: 1, output: 5 },
};

function keyWith({ route, target, provider } = {}) {
  const config = {
    providers: { openai: { keys: ['k'] }, anthropic: { keys: ['k'], ...provider } },
    routes: { chat: { targets: ['openai/gpt-4.1', { ...fallback, ...target }], cache, ...route } },
  };
  const { routes } = resolveConfig(config, { env: {} });
  const body = Body.of({ model: 'chat', messages: HELLO });
  return cacheKey({
    client: ANONYMOUS,
    endpoint: { name: 'chat' },
    headers: {},
    route: routes.get('chat'),
    body,
  });
}

test.each([
  { route: { timeouts: { idle: '5s' } } },
  { route: { retry: false, breaker: false, hedge: '1s', heartbeat: false, resume: true } },
  { route: { cache: { ttl: '1h' } } },
  { target: { price: { input: 2, output: 9 }, timeouts: { connect: '1s' } } },
  { provider: { keys: ['another'], rpm: 10 } },
])('a key outlasts a setting that changes no answer: %j', (change) => {
  expect(keyWith(change)).toBe(keyWith());
});

test.each([
  { route: { reasoning: 'field' } },
  { route: { compression: 'extractive' } },
  { target: { model: 'claude-sonnet-4-5' } },
  { target: { params: { temperature: 1 } } },
  { target: { default_params: { top_p: 0.5 } } },
  { target: { system_prompt: 'Be brief.' } },
  { provider: { base_url: 'http://127.0.0.1:1/v1' } },
])('a key changes with a setting that can change an answer: %j', (change) => {
  expect(keyWith(change)).not.toBe(keyWith());
});
