import { expect, it } from 'vitest';
import { load, refusal, secretsOf } from '../config/support.js';
import { check, run } from './support.js';

it('prints budgets, limits, prices and what is disabled, and no key or prompt', () => {
  const { status, stdout } = check(`providers:
  a: { base_url: "http://a/v1", keys: hunter2, rpm: 60, max_concurrent: 4 }
  groq: { enabled: false, keys: "\${UNSET}" }
  mistral: { enabled: false }
routes:
  chat:
    - { provider: a, model: x, price: { input: 3, output: 15 }, system_prompt: Be brief., default_params: { seed: 1 } }
    - groq/y
    - { provider: xai, model: z, enabled: false }
  cheap: [{ provider: a, model: x, price: { input: 0.000003, output: 0.000015 } }]
  closed: [mistral/m]
ledger: usage.db
clients:
  web: { keys: [hunter3, "sha256:${'a'.repeat(64)}"], tpm: 9000, budget: { usd: 1500, per: week }, routes: [chat] }
  gone: { key: "hunter4,hunter5", expires: 2020-01-31 }`);
  expect(status).toBe(0);
  for (const part of [
    '$3 in and $15 out per million tokens, default_params (seed), a system prompt of 9 characters',
    '2. groq/y  disabled\n  3. xai/z   disabled',
    'a  60 rpm, 4 at once',
    'web   2 keys (1 hashed), a budget of $1,500 a week, 9000 tpm, routes (chat)',
    'gone  2 keys, no budget, until 2020-01-31T23:59:59Z',
    'route cheap: the price of a/x looks like dollars per token',
    'route closed: every target is disabled',
    'client gone: it has expired',
    'client gone: its `key` holds a comma',
  ])
    expect(stdout).toContain(part);
  expect(stdout).not.toMatch(/hunter|brief|route chat: the price/);
});

it.each([
  [
    'a missing dash',
    'routes:\n  r:\n    - ollama/m\n      vllm/m',
    ':3: routes.r[0]: two targets have run together',
  ],
  ['a dash too far in', 'routes:\n  r:\n    - ollama/m\n      - vllm/m', 'two targets have run together'],
  ['a missing comma', 'routes:\n  r: [ollama/m vllm/m]', 'two targets have run together'],
  [
    'a Markdown fence',
    '```yaml\nroutes:\n  r: [ollama/m]\n```\n',
    ':1: not valid YAML: this line is a Markdown code fence',
  ],
  [
    'an unknown route',
    'routes:\n  chat: [ollama/m]\n  r: [route: caht]',
    'routes.r[0].route: no route is named "caht". Did you mean "chat"?',
  ],
  ['routes that only name each other', 'routes:\n  a: [route: b]\n  b: [route: a]', 'lead back to it'],
])('refuses %s', (_, yaml, cause) => {
  expect(check(yaml)).toMatchObject({ status: 1, stderr: expect.stringContaining(cause) });
});

it('takes a model whose name holds a space', () => {
  expect(check('routes: { r: [llama.cpp/My Models/q4.gguf] }').status).toBe(0);
});

it.each([
  ['sk-a1 sk-b2', 2],
  ['sk-a1; sk-b2;', 2],
  ['sk-a1,\n  sk-b2,\nc2Vjcm0=', 3],
  ['sk-a1, \\\nsk-b2', 2],
  ['"sk-a1\nsk-b2"', 2],
  ['sk-a1,\nOTHER=1', 1],
  ['not needed', 1],
])('reads the keys of OPENAI_API_KEY=%j in .env', (value, count) => {
  for (const yaml of ['providers: { openai: }', 'providers: { openai: { keys: "${OPENAI_API_KEY}" } }'])
    expect(check(yaml, {}, { '.env': `OPENAI_API_KEY=${value}\n` }).stdout).toContain(`, ${count} key`);
});

it('refuses a line of .env that may be the rest of a key, if the key is used', () => {
  const files = { '.env': '# keys\nPOOL_KEYS=sk-a1\nsk-hunter2\n' };
  const { status, stderr } = check('providers: { openai: { keys: "${POOL_KEYS}" } }', {}, files);
  expect([status, stderr]).toEqual([1, expect.stringMatching(/\.env:3: .* the rest of POOL_KEYS/)]);
  expect(stderr).not.toContain('hunter2');
  expect(check('providers: { ollama: }', {}, files).status).toBe(0);
});

it.each([
  ['check', 'l.yaml'],
  ['serve', '-c', 'l.yaml'],
  ['serve', 'l.yaml'],
])('%s %s points a LiteLLM config to the importer', (...args) => {
  const { status, stderr } = run(args, { 'l.yaml': '# ours\nmodel_list: []\nmodel_list: []' });
  expect([status, stderr]).toEqual([1, expect.stringContaining('understudy import l.yaml')]);
});

it("puts a named route's targets in its place, once each, though the two name each other", () => {
  const { stdout } = check(`routes:
  a: [ollama/a, { route: b }, ollama/c, ollama/z]
  b: { targets: [[ollama/b, vllm/b], { route: a }, ollama/c] }`);
  expect(stdout.match(/\d\. \S+/g)).toEqual([
    ...['1. ollama/a', '2. ollama/b', '2. vllm/b', '3. ollama/c', '4. ollama/z'],
    ...['1. ollama/b', '1. vllm/b', '2. ollama/a', '3. ollama/c', '4. ollama/z'],
  ]);
});

it('bounds what named routes bring in', async () => {
  const routes = Array.from(
    { length: 300 },
    (_, at) => `  r${at}: [ollama/m${at}, route: r${(at + 1) % 300}]`,
  );
  expect(await refusal(load(`routes:\n${routes.join('\n')}`))).toContain('over 256 targets');
});

it('keeps a key whole that only looks like a list to a careless eye', async () => {
  const config = await load('providers: { openai: { keys: "Bearer sk-a1" } }');
  expect(secretsOf(config, 'openai')).toEqual(['Bearer sk-a1']);
});
