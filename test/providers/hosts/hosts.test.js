import { describe, expect, it } from 'vitest';
import { resolveConfig } from '../../../src/config/index.js';
import { Body } from '../../../src/core/index.js';

const PATHS = {
  chat: '/chat/completions',
  responses: '/responses',
  embeddings: '/embeddings',
  messages: '/messages',
  gemini: '/models/m:streamGenerateContent?alt=sse',
};
const ENTRA_TOKEN = 'eyJhbGci.eyJhdWQi.c2ln';

function targetOn(provider, target = {}) {
  const config = {
    providers: { p: { base_url: 'http://127.0.0.1:1/v1', keys: 'secret', ...provider } },
    routes: { r: [{ provider: 'p', model: 'm', ...target }] },
  };
  return resolveConfig(config, { env: {} }).routes.get('r').targets[0];
}

function request(provider, name, headers = {}, model = 'm') {
  const target = targetOn(provider, { model });
  const outbound = { target, key: target.provider.keys[0] };
  return target.provider.host.request(
    { name, path: () => PATHS[name] },
    outbound,
    Body.of({ a: 1 }),
    headers,
  );
}

describe('the direct host', () => {
  const bearer = { authorization: 'Bearer secret' };
  const version = { 'anthropic-version': '2023-06-01' };

  it.each([
    ['openai', 'chat', '/v1/chat/completions', bearer],
    ['openai', 'embeddings', '/v1/embeddings', bearer],
    ['vllm', 'messages', '/v1/messages', { ...version, ...bearer, 'x-api-key': 'secret' }],
    ['anthropic', 'messages', '/v1/messages', { ...version, 'x-api-key': 'secret' }],
    ['gemini', 'gemini', `/v1${PATHS.gemini}`, { 'x-goog-api-key': 'secret' }],
    ['gemini', 'embeddings', '/v1/openai/embeddings', bearer],
  ])('reaches %s in %s', (type, dialect, path, headers) => {
    expect(request({ type }, dialect)).toEqual({ path, headers, body: Buffer.from('{"a":1}') });
  });

  it("joins the base URL's query to the dialect's", () => {
    const provider = { type: 'gemini', base_url: 'http://127.0.0.1:1/v1?a=b' };
    expect(request(provider, 'gemini').path).toBe('/v1/models/m:streamGenerateContent?a=b&alt=sse');
    expect(request(provider, 'embeddings').path).toBe('/v1/openai/embeddings?a=b');
  });

  it('sends no credentials to a server that takes none', () => {
    expect(request({ type: 'ollama', keys: undefined }, 'chat').headers).toEqual({});
    expect(request({ type: 'ollama', keys: undefined }, 'messages').headers).toEqual(version);
  });

  it("keeps the caller's version of Messages, and the provider's own credentials", () => {
    const provider = { type: 'anthropic', api_version: '2026-10-21' };
    const given = { 'anthropic-version': '2025-01-01', 'x-api-key': 'gateway' };
    expect(request(provider, 'messages').headers['anthropic-version']).toBe('2026-10-21');
    expect(request(provider, 'messages', { ...given }).headers).toEqual(given);
  });

  it('sends OAuth tokens as bearers', () => {
    expect(request({ type: 'gemini', keys: 'ya29.x' }, 'gemini').headers).toEqual({
      authorization: 'Bearer ya29.x',
    });
    expect(
      request({ type: 'anthropic', keys: 'sk-ant-oat01-x' }, 'messages', { 'anthropic-beta': 'b' }).headers,
    ).toEqual({
      ...version,
      authorization: 'Bearer sk-ant-oat01-x',
      'anthropic-beta': 'b,oauth-2025-04-20',
    });
  });
});

describe('the Azure host', () => {
  const at = (path, api_version) => ({ type: 'azure', base_url: `http://127.0.0.1:1${path}`, api_version });

  it.each([
    ['', undefined, 'chat', '/openai/v1/chat/completions'],
    ['/openai', undefined, 'responses', '/openai/v1/responses'],
    ['/openai/v1/', 'preview', 'chat', '/openai/v1/chat/completions?api-version=preview'],
    ['', '2024-10-21', 'chat', '/openai/deployments/my%20model/chat/completions?api-version=2024-10-21'],
    ['', '2024-10-21', 'responses', '/openai/v1/responses'],
    ['', '2025-04-01-preview', 'responses', '/openai/responses?api-version=2025-04-01-preview'],
    ['/anthropic', '2024-10-21', 'messages', '/anthropic/v1/messages'],
    [
      '/openai/deployments/d?api-version=1',
      undefined,
      'embeddings',
      '/openai/deployments/d/embeddings?api-version=1',
    ],
    ['/gateway', undefined, 'chat', '/gateway/chat/completions'],
    ['/openai/v1', '2024-10-21', 'messages', '/anthropic/v1/messages'],
  ])('from "%s" at version %s reaches %s', (path, version, dialect, reached) => {
    expect(request(at(path, version), dialect, {}, 'my model').path).toBe(reached);
  });

  it('sends a key in its own header, and an Entra token as a bearer', () => {
    expect(request(at(''), 'chat').headers).toEqual({ 'api-key': 'secret' });
    expect(request(at('', '2024-10-21'), 'messages').headers).toEqual({
      'x-api-key': 'secret',
      'anthropic-version': '2023-06-01',
    });
    expect(request({ ...at(''), keys: ENTRA_TOKEN }, 'chat').headers).toEqual({
      authorization: `Bearer ${ENTRA_TOKEN}`,
    });
  });

  it("lets no model's name leave the deployments", () => {
    expect(() => request(at('', '2024-10-21'), 'chat', {}, '..')).toThrow('not a usable model name');
  });
});

describe("a target's dialects", () => {
  it.each([
    [{ type: 'dashscope' }, {}, ['chat', 'responses', 'embeddings']],
    [{ type: 'openai' }, { endpoints: ['responses'] }, ['responses']],
    [{ type: 'vllm', endpoints: ['messages', 'chat'] }, {}, ['messages', 'chat']],
    [{ type: 'anthropic' }, {}, ['messages']],
    [{ type: 'anthropic', endpoints: ['chat', 'messages'] }, {}, ['messages']],
    [{ type: 'gemini' }, {}, ['gemini', 'embeddings']],
  ])('follow from %j and %j', (provider, target, dialects) => {
    expect(targetOn(provider, target).dialects).toEqual(dialects);
  });
});
