import { expect, it } from 'vitest';
import { parse } from 'yaml';
import { check, run } from './support.js';

const LITELLM = `
model_list:
  - model_name: smart
    litellm_params: { model: azure/prod, api_base: os.environ/EAST, api_key: os.environ/EAST_KEY, rpm: 60, weight: 3 }
  - model_name: smart
    litellm_params: { model: gpt-5.5, temperature: 0, timeout: 30 }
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
const imported = (text) => run(['import', 'litellm.yaml'], { 'litellm.yaml': text });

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
