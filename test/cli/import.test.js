import { expect, it } from 'vitest';
import { parse } from 'yaml';
import { resolveConfig } from '../../src/config/index.js';
import { check, run } from './support.js';

const LITELLM = `
model_list:
  - model_name: smart
    litellm_params: { model: azure/prod, api_base: os.environ/EAST, api_key: os.environ/EAST_KEY, rpm: 60, weight: 3 }
  - model_name: smart
    litellm_params: { model: gpt-5.5, weight: 1, temperature: 0, timeout: 30 }
    model_info: { input_cost_per_token: 1.1e-6, output_cost_per_token: 0.00001, description: Ours }
  - model_name: claude
    litellm_params: { model: bedrock/converse/us.anthropic.claude-sonnet-5-5, aws_region_name: us-east-1, aws_role_name: r }
  - model_name: local
    litellm_params: { model: "ollama_chat/qwen3:8b", api_base: "http://127.0.0.1:11434/" }
  - model_name: "groq/*"
    litellm_params: { model: "groq/*", api_key: os.environ/GROQ }
  - model_name: odd
    litellm_params: { model: replicate/some/model, api_key: hunter2 }
router_settings:
  num_retries: 2
  allowed_fails: 3
  cooldown_time: 45
  routing_strategy: least-busy
  redis_host: os.environ/REDIS
  redis_password: os.environ/REDIS_PASSWORD
  fallbacks: [{ smart: [claude, local, odd] }, { claude: [smart] }]
  model_group_alias: { gpt: smart }
litellm_settings: { cache: true, cache_params: { ttl: 60 }, success_callback: [langfuse, prometheus], request_timeout: 90 }
general_settings: { master_key: sk-hunter3, alerting: [slack], new_thing: 1 }
`;
const ENV = {
  EAST: 'https://east.invalid',
  EAST_KEY: 'k',
  OPENAI_API_KEY: 'k',
  GROQ: 'k',
  REDIS: '127.0.0.1',
  REDIS_PASSWORD: 'p',
  SLACK_WEBHOOK_URL: 'https://hooks.invalid/x',
};
const imported = (text, env) => run(['import', 'litellm.yaml'], { 'litellm.yaml': text }, env);

it('carries models, groups, fallbacks, limits, prices and settings over, into a config that passes check', () => {
  const { status, stdout } = imported(LITELLM);
  const smart = {
    group: [
      { provider: 'azure', model: 'prod', weight: 3 },
      {
        provider: 'openai',
        model: 'gpt-5.5',
        default_params: { temperature: 0 },
        timeouts: { response: '30s' },
        price: { input: 1.1, output: 10 },
      },
    ],
  };
  const claude = 'bedrock/us.anthropic.claude-sonnet-5-5';
  expect([status, stdout[0]]).toEqual([0, '#']);
  expect(parse(stdout)).toMatchObject({
    providers: {
      azure: { base_url: '${EAST}', keys: '${EAST_KEY}', rpm: 60 },
      bedrock: { region: 'us-east-1' },
      ollama: { base_url: 'http://127.0.0.1:11434/v1' },
    },
    routes: {
      smart: [smart, claude, { route: 'local' }],
      claude: [claude, smart],
      'groq/*': ['groq/*'],
      gpt: [{ route: 'smart' }],
    },
    defaults: {
      retry: { attempts: 3 },
      breaker: { failures: 4, cooldown: '45s' },
      cache: { ttl: '60s' },
      timeouts: { response: '90s' },
    },
    clients: { master: { keys: expect.stringMatching(/^sha256:/) } },
    redis: { url: 'redis://${REDIS}:6379', password: '${REDIS_PASSWORD}' },
  });
  expect(check(stdout, ENV)).toMatchObject({ status: 0, stderr: '' });
});

it('lists all that it left, with the nearest equivalent, and no secret', () => {
  const { stdout, stderr } = imported(LITELLM);
  for (const loss of [
    /"odd" is left out.*replicate/,
    /aws_role_name: .*profile/,
    /routing_strategy: .*weight/,
    /langfuse.*OTEL_/,
    /fallbacks: .*"odd"/,
    /description/,
    /new_thing: There is no equivalent/,
  ])
    expect(stderr).toMatch(loss);
  expect(stdout + stderr).not.toMatch(/hunter|prometheus/);
});

const entry = (model_name, model, params, model_info) => ({
  model_name,
  litellm_params: { model, ...params },
  model_info,
});

/** The config, and the notes that stand first. Those must head the output too. */
function converted(model_list, rest, env) {
  const { stdout, stderr } = imported(JSON.stringify({ model_list, ...rest }), env);
  const [first = ''] = /^READ FIRST.*(?:\n-.*)*/.exec(stderr) ?? [];
  if (first) expect(stdout).toContain(first.replace(/^/gm, '# '));
  return { config: parse(stdout), first, stderr };
}

it('puts first, and in the output, all that is not known to be harmless', () => {
  const { first, stderr } = converted(
    [entry('m', 'openai/a', { 'never\nheard: of': 1 }, { description: 'Ours' })],
    {
      litellm_settings: {
        json_logs: true,
        callbacks: ['langfuse', 'presidio'],
        blocked_login_list: 'a.txt',
        cache: 'os.environ/CACHE',
      },
      router_settings: { provider_budget_config: { openai: { budget_limit: 1 } } },
    },
  );
  for (const name of ['heard', 'presidio', 'blocked_login_list', '.cache', 'provider_budget_config'])
    expect(first).toContain(name);
  for (const name of ['json_logs', 'langfuse', 'description'])
    expect([first.includes(name), stderr.includes(name)]).toEqual([false, true]);
});

it.each([
  [{}, 'https://api.openai.com', 'global'],
  [{ OPENAI_API_BASE: 'http://b.invalid', VERTEX_LOCATION: 'us-east5' }, 'http://b.invalid', 'us-east5'],
  [
    {
      OPENAI_BASE_URL: 'http://a.invalid',
      OPENAI_API_BASE: 'http://b.invalid',
      VERTEXAI_LOCATION: 'europe-west4',
    },
    'http://a.invalid',
    'europe-west4',
  ],
])('follows the variables that LiteLLM reads by itself: %j', (env, origin, location) => {
  const { config } = converted([entry('m', 'openai/a'), entry('v', 'vertex_ai/gemini-3.8-flash')]);
  const { providers } = resolveConfig(config, {
    env: { OPENAI_API_KEY: 'k', VERTEXAI_PROJECT: 'p', ...env },
  });
  expect(providers.get('openai')).toMatchObject({ origin, keys: [{ secret: 'k' }] });
  expect(providers.get('vertex').basePath).toContain(`locations/${location}`);
});

it('shares the load by weight, else rpm, else tpm, and puts a deployment with no share after its group', () => {
  const { config, first } = converted([
    ...[0, 2, 1].map((weight) => entry('drained', `openai/w${weight}`, { weight })),
    ...[{ rpm: 900 }, { rpm: 10, tpm: 5 }, {}].map((rates, at) => entry('rated', `openai/r${at}`, rates)),
  ]);
  expect(config.routes).toMatchObject({
    drained: [
      {
        group: [
          { model: 'w2', weight: 2 },
          { model: 'w1', weight: 1 },
        ],
      },
      'openai/w0',
    ],
    rated: [{ group: [{ weight: 900 }, { weight: 10 }] }, 'openai/r2'],
  });
  expect(first).toMatch(/rpm \(and 1 more\): .*now also a limit.*serves only when they fail/s);
});

it('never mixes deployments that tags kept apart', () => {
  const models = ['eu', 'us'].map((tag) => entry('m', `openai/${tag}`, { tags: [tag] }));
  const { config, first } = converted([...models, entry('spare', 'openai/s')], {
    router_settings: { enable_tag_filtering: true, default_fallbacks: ['spare'] },
  });
  expect(config.routes).toEqual({ 'm:eu': ['openai/eu'], 'm:us': ['openai/us'], spare: ['openai/s'] });
  expect(first).toMatch(/"m:eu" or "m:us".*404/);
});

it('names models as their providers do, and tells of those that it cannot serve', () => {
  const { config, first } = converted(
    [
      entry(
        'a',
        'azure/responses/gpt5_series/prod',
        { litellm_credential_name: 'east' },
        { base_model: 'azure/gpt-5.4' },
      ),
      entry('b', 'bedrock/mantle/anthropic.claude-sonnet-5-5', { aws_region_name: 'eu-west-1' }),
      entry('set', 'os.environ/SET'),
      entry('unset', 'os.environ/UNSET'),
      entry('nova', 'bedrock/amazon.nova-pro-v1:0'),
      entry('titan', 'bedrock/amazon.titan-embed-text-v2:0'),
      entry('film', 'openai/sora-2'),
      entry('lost', 'openai/a', { litellm_credential_name: 'in-the-database' }),
    ],
    {
      credential_list: [{ credential_name: 'east', credential_values: { api_base: 'https://east.invalid' } }],
    },
    { SET: 'groq/llama' },
  );
  expect(config).toMatchObject({
    providers: {
      azure: { base_url: 'https://east.invalid' },
      bedrock: { base_url: 'https://bedrock-mantle.eu-west-1.api.aws' },
    },
    routes: {
      a: [{ model: 'prod', base_model: 'gpt-5.4', endpoints: ['responses'] }],
      b: ['bedrock/anthropic.claude-sonnet-5-5'],
      set: ['groq/llama'],
    },
  });
  expect(first).toMatch(
    /UNSET is not set.*"nova" may not.*"titan" may not.*"film" is left out.*"lost" is left out/s,
  );
});

it.each([
  [{ mode: 'default_off' }, []],
  [{ supported_call_types: [] }, []],
  [{ supported_call_types: ['aembedding'] }, ['vectors']],
  [{}, ['chat', 'vectors']],
])('caches no more than %j did', (cache_params, cached) => {
  const models = [entry('chat', 'openai/a'), entry('vectors', 'openai/text-embedding-3-small')];
  const { config } = converted(models, { litellm_settings: { cache: 'True', cache_params } });
  const { routes } = resolveConfig(config, { env: ENV });
  expect([...routes.keys()].filter((name) => routes.get(name).cache)).toEqual(cached);
});

it('makes guards of generic guardrails, on every route that can reach a guarded model', () => {
  const generic = (guardrail_name, params) => ({
    guardrail_name,
    litellm_params: {
      guardrail: 'generic_guardrail_api',
      mode: 'pre_call',
      api_base: `http://${guardrail_name}.invalid`,
      ...params,
    },
  });
  const { config, first } = converted(
    [
      entry('plain', 'openai/a'),
      entry('strict', 'openai/b', { guardrails: ['own', 'pii'] }),
      entry('near', 'openai/c'),
    ],
    {
      guardrails: [
        generic('all', {
          default_on: true,
          mode: ['pre_call', 'post_call'],
          api_key: 'os.environ/GROQ',
          additional_provider_specific_params: { level: 2 },
        }),
        generic('own', { fail_on_error: false }),
        generic('unused'),
        { guardrail_name: 'pii', litellm_params: { guardrail: 'presidio', mode: 'pre_call' } },
      ],
      router_settings: { fallbacks: [{ near: ['strict'] }], model_group_alias: { alias: 'strict' } },
    },
  );
  const { routes } = resolveConfig(config, { env: ENV });
  const url = (name) => `http://${name}.invalid/beta/litellm_basic_guardrail_api`;
  const all = {
    checker: { url: url('all'), headers: { 'x-api-key': 'k' } },
    params: { level: 2 },
    failsOpen: false,
  };
  expect(routes.get('plain').guards).toMatchObject([all]);
  for (const name of ['strict', 'near', 'alias'])
    expect(routes.get(name).guards).toMatchObject([all, { checker: { url: url('own') }, failsOpen: true }]);
  expect(first).toMatch(/Answers are not checked.*"pii" is left out.*"unused" is left out/s);
});

it("caps the proxy and each user as LiteLLM's budgets did", () => {
  const { config, first } = converted([entry('m', 'openai/gpt-5.4')], {
    litellm_settings: {
      max_budget: 100,
      budget_duration: '7d',
      default_internal_user_params: { max_budget: 5, budget_duration: '3d', rpm_limit: 10 },
    },
  });
  expect(config.clients.master).toEqual({
    keys: '${LITELLM_MASTER_KEY}',
    budget: { usd: 100, per: 'week' },
    per_user: { rpm: 10, budget: { usd: 5, per: 'month' } },
  });
  expect([config.ledger, first]).toEqual([{ path: 'usage.db' }, expect.stringContaining('It was for 3d')]);
});

it('reads the last of a repeated section, as LiteLLM does', () => {
  const { stdout } = imported(`${LITELLM}router_settings: { num_retries: 7 }`);
  expect(parse(stdout).defaults.retry).toEqual({ attempts: 8 });
});

it('reads a file as it is saved on Windows', () => {
  expect(imported(`\uFEFF${LITELLM.replaceAll('\n', '\r\n')}`).stdout).toBe(imported(LITELLM).stdout);
});

it.each([
  ['general_settings: { store_model_in_db: true }', /no model to import/],
  ['just words', /no model to import/],
  ['model_list: [7, { model_name: a }]', /needs a `model_name` and a `model`/],
  ['model_list: [', /litellm.yaml:1: not valid YAML/],
])('refuses %j, and prints no config', (text, cause) => {
  expect(imported(text)).toMatchObject({ status: 1, stdout: '', stderr: expect.stringMatching(cause) });
});

it.each(['check', 'serve'])('is what `%s` points to', (command) => {
  const { status, stderr } = run([command, '-c', 'litellm.yaml'], { 'litellm.yaml': LITELLM });
  expect([status, stderr]).toEqual([1, expect.stringContaining('understudy import litellm.yaml')]);
});
