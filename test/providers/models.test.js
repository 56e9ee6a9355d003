import { describe, expect, it } from 'vitest';
import { modelNamed } from '../../providers/models.js';
import { resolveConfig } from '../../src/config/index.js';
import { Routing } from '../../src/config/routing.js';
import { HELLO, startProxy } from '../support/proxy.js';
import { answers, refuses, startUpstream } from '../support/upstream.js';

const PROFILE = 'arn:aws:bedrock:us-east-1:111122223333:application-inference-profile/x7k2';

describe('the table of names', () => {
  it.each([
    ['claude-3-5-haiku-20241022', 'claude', 3.5, 'haiku'],
    ['claude-sonnet-4-20250514', 'claude', 4, 'sonnet'],
    ['us.anthropic.claude-opus-4-1-20250805-v1:0', 'claude', 4.1, 'opus'],
    ['anthropic/claude-haiku-4.5', 'claude', 4.5, 'haiku'],
    ['claude-opus-4-12', 'claude', 4.9, 'opus'],
    [PROFILE, 'claude', 5, undefined],
    ['openai.gpt-5.4', 'gpt', 5.4, undefined],
    ['us.openai.gpt-5.4-mini', 'gpt', 5.4, 'mini'],
    ['openai/gpt-4o', 'gpt', 4, undefined],
    ['ft:gpt-4.1-nano:acme::a1', 'gpt', 4.1, 'nano'],
    ['gpt-35-turbo', 'gpt', 3.5, undefined],
    ['gpt-4-1106-preview', 'gpt', 4, undefined],
    ['openai.gpt-oss-120b-1:0', 'other', 0, undefined],
    ['models/gemini-2.5-flash-lite', 'gemini', 2.5, 'flash-lite'],
    ['gemini-flash-latest', 'gemini', 3.8, 'flash'],
    ['google/gemma-3-27b-it', 'gemma', 3, undefined],
    ['moonshotai/Kimi-K2', 'kimi', 0, undefined],
    ['someone/Qwen3-14B-Claude-4.5-Opus', 'other', 0, undefined],
  ])('reads %s', (name, family, version, variant) => {
    expect(modelNamed(name)).toMatchObject({ family, version, variant });
  });

  it("takes off what a host adds to a model's name", () => {
    const names = [
      'eu.anthropic.claude-opus-5-v1:0',
      'anthropic.claude-opus-5-v1',
      'claude-opus-5@20260101',
      'anthropic/claude-opus-5',
    ];
    expect(new Set(names.map((name) => modelNamed(name).bareName))).toEqual(new Set(['claude-opus-5']));
    expect(modelNamed('deepseek/deepseek-v3').bareName).toBe('deepseek-v3');
  });

  it("knows which of OpenAI's models reason", () => {
    const reasons = (name) => modelNamed(name).abilities.reasoning;
    expect(
      ['o3', 'openai/o4-mini', 'codex-mini-latest', 'gpt-5', 'gpt-31'].filter((name) => !reasons(name)),
    ).toEqual([]);
    expect(['gpt-4o', 'gpt-35-turbo', 'chatgpt-4o-latest', 'olmo-2'].filter(reasons)).toEqual([]);
  });

  it.each([
    ['text-embedding-3-small', ['embeddings']],
    ['BAAI/bge-reranker-v2-m3', ['rerank']],
    ['gpt-4o-mini-tts', ['speech']],
    ['gpt-5', []],
  ])('knows what %s is for', (name, endpoints) => {
    expect(modelNamed(name).endpoints).toEqual(endpoints);
  });
});

describe("a target's profile", () => {
  const providers = {
    bedrock: { region: 'us-east-1', keys: 'k' },
    anthropic: { keys: 'k' },
    ollama: {},
  };
  function targetFor(routes, model, endpoint = 'chat') {
    const config = resolveConfig({ providers, routes }, { env: {} });
    return new Routing(config).find(model, endpoint, true).targets[0];
  }

  it("is made for a pattern's target once the caller's name is known", () => {
    const routes = { 'b-*': ['bedrock/us.anthropic.*'] };
    const { profile, dialects } = targetFor(routes, 'b-claude-haiku-4-5');
    expect([profile.family, profile.outputLimit, dialects]).toEqual(['claude', 64_000, ['messages']]);
  });

  it('follows base_model in choosing the API', () => {
    const dialectsFor = (base_model) =>
      targetFor({ r: [{ provider: 'bedrock', model: PROFILE, base_model }] }, 'r').dialects;
    expect([dialectsFor(undefined), dialectsFor('openai.gpt-oss-120b')]).toEqual([['messages'], ['chat']]);
  });

  it('does not carry base_model over to a model of another kind', () => {
    const routes = { '*': [{ provider: 'ollama', model: 'mine', base_model: 'gemma-3' }] };
    expect(targetFor(routes, 'nomic-embed-text', 'embeddings').profile.name).toBe('nomic-embed-text');
  });

  it("has the catalogue's window for a hosted model, and none for a local one", () => {
    const windowOf = (name) => targetFor({}, name).profile.listedWindow();
    expect(windowOf('anthropic/claude-haiku-4-5')).toBe(200_000);
    expect(windowOf('bedrock/us.anthropic.claude-haiku-4-5-20251001-v1:0')).toBe(200_000);
    expect(windowOf('ollama/claude-haiku-4-5')).toBeUndefined();
  });
});

describe('through the proxy', () => {
  async function start(provider, target, script = refuses(400, 'No.'), route = {}) {
    const { url, calls } = await startUpstream(script);
    const proxy = await startProxy({
      providers: { p: { ...provider, base_url: url, keys: 'k' } },
      routes: { chat: { targets: [{ provider: 'p', ...target }], ...route } },
    });
    return { proxy, calls };
  }
  async function sent(provider, target, request) {
    const { proxy, calls } = await start(provider, target);
    await proxy.chat(request);
    return calls[0].body;
  }
  const ADAPTIVE = { max_tokens: 128_000, thinking: { type: 'adaptive' }, output_config: { effort: 'high' } };

  it.each([
    [{ type: 'bedrock', region: 'us-east-1' }, { model: PROFILE }],
    [{ type: 'anthropic' }, { model: 'prod', base_model: 'claude-sonnet-5-5' }],
    [{ type: 'anthropic' }, { model: 'claude-sonnet-12' }],
  ])('asks a recent Claude as one: %j %j', async (provider, target) => {
    expect(await sent(provider, target, { reasoning_effort: 'high' })).toMatchObject(ADAPTIVE);
  });

  it.each([
    [
      'prod',
      'adaptive',
      '"thinking.type.enabled" is not supported for this model. Use "thinking.type.adaptive".',
    ],
    ['claude-prod', 'enabled', 'adaptive thinking is not supported on this model'],
  ])('keeps %s thinking when its name misleads', async (model, type, message) => {
    const { proxy, calls } = await start({ type: 'anthropic' }, { model }, refuses(400, message));
    await proxy.chat({ reasoning_effort: 'low' });
    const { thinking, output_config } = calls[1].body;
    expect(thinking.type).toBe(type);
    expect(thinking.budget_tokens ?? output_config.effort).toBe(type === 'enabled' ? 2048 : 'low');
  });

  it("gives Claude the config's output limit where the caller set none", async () => {
    const body = await sent({ type: 'anthropic' }, { model: 'claude-opus-5', max_output_tokens: 9000 });
    expect(body.max_tokens).toBe(9000);
  });

  it("gives an Azure deployment its base model's rules, and keeps its own name", async () => {
    const body = await sent({ type: 'azure' }, { model: 'prod', base_model: 'gpt-5' }, { max_tokens: 99 });
    expect(body).toEqual({ model: 'prod', messages: HELLO, max_completion_tokens: 99 });
  });

  it.each(['chat', 'responses'])(
    'sends strict in %s only with a schema that OpenAI enforces',
    async (dialect) => {
      const { proxy, calls } = await start({ type: 'openai', endpoints: [dialect] }, { model: 'gpt-5' });
      const tool = (name, required) => ({
        name,
        strict: true,
        input_schema: {
          type: 'object',
          properties: { a: { type: 'string' } },
          required,
          additionalProperties: false,
        },
      });
      const tools = [tool('loose', []), tool('closed', ['a'])];
      await (await proxy.post('/v1/messages', { model: 'chat', messages: HELLO, tools })).text();
      expect(calls[0].body.tools.map((sent) => (sent.function ?? sent).strict === true)).toEqual([
        false,
        true,
      ]);
    },
  );

  describe("with a prompt beyond the catalogue's window", () => {
    const messages = [{ role: 'user', content: 'one two three four '.repeat(5000) }];

    it('sends it whole, even where the route may compress', async () => {
      const { proxy, calls } = await start({ type: 'openai' }, { model: 'gpt-4' }, answers('Hi'), {
        compression: 'extractive',
      });
      expect((await proxy.chat({ messages })).status).toBe(200);
      expect(calls.map(({ body }) => body.messages)).toEqual([messages]);
    });

    it('names that window if the provider refuses it and names none', async () => {
      const tooLong = refuses(400, 'Your input exceeds the context window of this model.', {
        code: 'context_length_exceeded',
      });
      const { proxy } = await start({ type: 'openai', endpoints: ['chat'] }, { model: 'gpt-4' }, tooLong);
      const reply = await proxy.post('/v1/messages', { model: 'chat', max_tokens: 10, messages });
      expect((await reply.json()).error.message).toMatch(/> 8192 maximum/);
    });
  });
});
