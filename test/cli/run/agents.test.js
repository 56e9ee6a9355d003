// What each row of the table gives its agent, and the routes that a run makes for it.
import { chmodSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { codexSettings } from '../../../src/cli/run/agents/codex-settings.js';
import { agentFor } from '../../../src/cli/run/agents/index.js';
import { configFor } from '../../../src/cli/run/config.js';
import { VENDORS } from '../../../src/cli/run/vendors.js';
import { readSources } from '../../../src/config/index.js';
import { presetOf } from '../../../src/config/providers.js';
import { Routing } from '../../../src/config/routing.js';
import { folderWith, refusal } from '../../config/support.js';

const PROXY = {
  url: 'http://proxy/SECRET',
  origin: 'http://proxy',
  key: 'SECRET',
  wantsCredential: () => true,
};

/** Nothing is started but a script that answers `codex login status` with `login`. */
async function plan([name, ...args], { env: variables, files, options = {}, login = 'Not logged in' } = {}) {
  const home = folderWith({ ...files, [name]: `#!/bin/sh\necho "${login}" >&2` });
  const command = join(home, name);
  chmodSync(command, 0o700);
  const env = { HOME: home, ...variables };
  const agent = agentFor(command, options.agent);
  const setup = await agent.setUp({ command, args, env });
  const sources = await readSources({ cwd: folderWith(), env });
  const secrets = { client: 'client', admin: 'admin' };
  const config = await configFor(sources, { agent, setup, options, isWatched: true, secrets });
  const targetsOf = (model) => new Routing(config).find(model, 'chat', config.clients[0].direct).targets;
  return {
    config,
    point: () => setup.point(PROXY),
    chain: (model) => targetsOf(model).map(({ id }) => id),
    addresses: (model) => targetsOf(model).map(({ provider }) => provider.origin + provider.basePath),
  };
}

describe('the routes', () => {
  const KEYS = { OPENAI_API_KEY: 'o', DEEPSEEK_API_KEY: 'd' };

  test.each([
    ['claude-opus-5-6', 'gpt-5.6-sol', 'deepseek-v4-pro'],
    ['claude-sonnet-5-6', 'gpt-5.6-terra', 'deepseek-v4-pro'],
    ['claude-haiku-5-5', 'gpt-5.6-luna', 'deepseek-v4-flash'],
    ['a-new-name', 'gpt-5.6-terra', 'deepseek-v4-pro'],
  ])('%s falls back on models of its class', async (model, gpt, deepseek) => {
    const { chain } = await plan(['claude'], { env: KEYS });
    expect(chain(model)).toEqual([`own-anthropic/${model}`, `openai/${gpt}`, `deepseek/${deepseek}`]);
  });

  test("the vendor's own key is the first fallback, unless it is the one that the agent sends", async () => {
    const files = { '.understudy/.env': 'OPENAI_API_KEY=o' };
    const env = { ANTHROPIC_API_KEY: 'a' };
    expect(
      (await plan(['codex'], { env, files, login: 'Logged in using ChatGPT' })).chain('gpt-5.5'),
    ).toEqual(['chatgpt/gpt-5.5', 'openai/gpt-5.5', 'anthropic/claude-sonnet-5-6']);
    expect((await plan(['claude'], { env })).chain('claude-x')).toEqual(['own-anthropic/claude-x']);
  });

  test('an agent with no key is served on the one in .env', async () => {
    const { chain } = await plan(['qwen'], { files: { '.understudy/.env': 'OPENAI_API_KEY=o' } });
    expect(chain('gpt-5.4')).toEqual(['openai/gpt-5.4']);
  });

  test("--fallback replaces the vendors and a config's routes, and may name its providers", async () => {
    const files = {
      '.understudy/understudy.yaml':
        'providers: { box: { base_url: "http://box" } }\nroutes: { "*": [box/a] }',
    };
    const { chain } = await plan(['claude'], {
      env: KEYS,
      files,
      options: { fallback: ['box/b', 'openai/c'] },
    });
    expect(chain('claude-opus-5-6')).toEqual(['own-anthropic/claude-opus-5-6', 'box/b', 'openai/c']);
  });

  test('a gateway keeps every name, and never gets the key that was set for the vendor', async () => {
    const { chain, addresses } = await plan(['claude'], {
      env: { ANTHROPIC_BASE_URL: 'http://gateway/api/' },
      files: { '.understudy/.env': 'ANTHROPIC_API_KEY=a' },
    });
    expect(chain('anthropic/claude-x')).toEqual([
      'own-anthropic/anthropic/claude-x',
      'anthropic/claude-sonnet-5-6',
    ]);
    expect(addresses('claude-x')).toEqual(['http://gateway/api/v1', 'https://api.anthropic.com/v1']);
  });

  test("a program's gateway is asked for another vendor's model before any fallback", async () => {
    const { chain } = await plan(['app'], { env: { ...KEYS, OPENAI_BASE_URL: 'http://gateway/v1' } });
    expect(chain('claude-x').slice(0, 2)).toEqual(['own-anthropic/claude-x', 'openai/claude-x']);
  });

  test("a budget accepts every vendor's models, and leaves out those with no price", async () => {
    const names = Object.keys(VENDORS);
    const env = Object.fromEntries(names.map((name) => [presetOf(name).keyVariables[0], name]));
    const { chain } = await plan(['app'], { env, options: { budget: { usd: 5, per: 'week' } } });
    const used = chain('gpt-5.4').map((id) => id.replace(/^own-|\/.*/g, ''));
    expect(names.filter((name) => !used.includes(name))).toEqual(['kimi', 'dashscope']);
  });

  test('a config with several clients needs --client', async () => {
    const files = {
      '.understudy/understudy.yaml': 'clients: { web: { key: w }, night: { key: n, rpm: 5 } }',
    };
    expect(await refusal(plan(['claude'], { files }))).toContain('--client');
    const { config } = await plan(['claude'], { files, options: { client: 'night' } });
    expect(config.clients).toMatchObject([{ name: 'night', rpm: 5, keys: ['client'] }]);
  });
});

describe('the agents', () => {
  const V1 = `${PROXY.url}/v1`;

  test.each([
    ['claude', {}, { ANTHROPIC_BASE_URL: PROXY.url }],
    ['codex', {}, { UNDERSTUDY_KEY: 'SECRET' }],
    ['opencode', {}, { OPENAI_BASE_URL: V1, ANTHROPIC_BASE_URL: PROXY.url }],
    ['qwen', {}, { OPENAI_BASE_URL: V1 }],
    ['copilot', { OPENAI_API_KEY: 'o' }, { COPILOT_PROVIDER_BASE_URL: V1, COPILOT_PROVIDER_API_KEY: 'o' }],
    ['hermes', { OPENROUTER_API_KEY: 'r' }, { OPENROUTER_BASE_URL: V1 }],
    ['aider', {}, { OPENAI_API_BASE: V1, ANTHROPIC_API_BASE: PROXY.url }],
    ['gemini', { GEMINI_API_KEY: 'g' }, { GOOGLE_GEMINI_BASE_URL: PROXY.url }],
    ['app', {}, { OPENAI_BASE_URL: V1, ANTHROPIC_BASE_URL: PROXY.url, GOOGLE_GEMINI_BASE_URL: PROXY.url }],
  ])('%s is pointed at the proxy, with no secret on its command line', async (name, env, variables) => {
    const { env: given, args = ['task'] } = (await plan([name, 'task'], { env })).point();
    expect(given).toMatchObject(variables);
    expect([args.at(-1), args.join(' ').includes('SECRET')]).toEqual(['task', false]);
    // It would replace a login.
    expect(given.ANTHROPIC_API_KEY ?? given.ANTHROPIC_AUTH_TOKEN).toBeUndefined();
  });

  test("Claude Code's own headers reach its gateway", async () => {
    const { config } = await plan(['claude'], {
      env: { ANTHROPIC_CUSTOM_HEADERS: 'X-Team: a\nAuthorization: b' },
    });
    expect(config.routes.get('*').targets[0].forwardHeaders).toEqual(['x-team']);
  });

  test("Codex's login never goes to OPENAI_BASE_URL", async () => {
    const env = { OPENAI_BASE_URL: 'http://gateway/v1', OPENAI_API_KEY: 'o' };
    const { addresses } = await plan(['codex'], { env, login: 'Logged in using ChatGPT' });
    expect(addresses('gpt-5.5')).toEqual(['https://chatgpt.com/backend-api/codex', 'http://gateway/v1']);
  });

  test("Codex's own provider stays the primary, and is pointed at the proxy after the user's last -c", async () => {
    const files = {
      '.codex/config.toml': '[model_providers.corp]\nbase_url = "http://corp/v1"\nenv_key = "CORP"',
    };
    const { addresses, point } = await plan(['codex', 'exec', '-c', 'model_provider=corp', 'task'], {
      files,
    });
    expect(addresses('any')).toEqual(['http://corp/v1']);
    expect(point().args.join(' ')).toMatch(
      /^exec -c model_provider=corp .*corp\.base_url="http:\/\/proxy\/v1".* task$/,
    );
  });

  test("Codex's settings are read from tables, dotted keys and inline tables, and not from comments or texts", () => {
    const toml = `# a = "no"\r\nb = 'yes' # note\r\nc = """\nd = "no"\n"""\ne.f = { g = "h", i = true }\n[j."k"]\nl = "m#n"`;
    expect(Object.fromEntries(codexSettings([toml]))).toEqual({
      b: 'yes',
      c: '',
      'e.f.g': 'h',
      'e.f.i': 'true',
      'j.k.l': 'm#n',
    });
  });

  test.each([
    [['claude'], { env: { CLAUDE_CODE_USE_BEDROCK: '1' } }, 'CLAUDE_CODE_USE_BEDROCK'],
    [['hermes'], { files: { '.hermes/.env': 'OPENAI_BASE_URL=http://a' } }, 'OPENAI_BASE_URL'],
    [['hermes', '--provider=nous'], {}, 'openai-api'],
    [['gemini'], {}, 'GEMINI_API_KEY'],
    [['codex', '-c', 'model_provider=ollama'], {}, 'base_url'],
  ])('%j is refused where it would bypass the proxy', async (command, surroundings, words) => {
    expect(await refusal(plan(command, surroundings).then(({ point }) => point()))).toContain(words);
  });
});
