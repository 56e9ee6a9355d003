import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { calcPrice, findProvider } from '@pydantic/genai-prices';
import { describe, expect, it } from 'vitest';
import { sellerOf } from '../../../src/config/catalogue.js';
import { resolveConfig } from '../../../src/config/index.js';
import { targetOf } from '../../../src/config/target.js';
import { checkBudgets } from '../../../src/features/spend/index.js';
import { costOf as fullCostOf, tariffOf } from '../../../src/features/spend/prices/index.js';
import { scratchFolder } from '../../support/process.js';
import { answers } from '../../support/upstream.js';
import { PRICE, run, startPriced, WEB } from './support.js';

const NOW = Date.parse('2026-12-01T12:00:00Z');
const LOCAL = 'http://127.0.0.1:1/v1';
const usageOf = (tokens) => ({ prompt: 0, completion: 0, cached: 0, cacheWrite: 0, reasoning: 0, ...tokens });

const costOf = (...args) => fullCostOf(...args).usd ?? undefined;

function targetAt(provider, model, price, settings) {
  const input = {
    providers: { p: { keys: ['k'], ...provider } },
    routes: { chat: [{ provider: 'p', model, price, ...settings }] },
  };
  return resolveConfig(input, { env: {} }).routes.get('chat').targets[0];
}

describe('prices', () => {
  it.each([
    'openai',
    'azure',
    'anthropic',
    'gemini',
    'openrouter',
    'deepseek',
    'groq',
    'mistral',
    'xai',
    'together',
    'moonshot',
    'minimax',
  ])("equal the library's own sums for the models of %s, at every tier", (type) => {
    const first = targetAt(
      { type, ...(type === 'azure' && { base_url: 'https://x.openai.azure.com' }) },
      'm',
    );
    const providerId = sellerOf(first.provider);
    let compared = 0;
    for (const { id } of findProvider({ providerId }).models) {
      const tariff = tariffOf(targetOf('chat', first.provider, id, first), NOW);
      const isListed = tariff && calcPrice({}, id, { providerId })?.model.id === id;
      for (const prompt of isListed ? [1000, 200_000, 200_001, 900_000] : []) {
        const theirs = calcPrice(
          {
            input_tokens: prompt,
            cache_read_tokens: 300,
            cache_write_tokens: 200,
            output_tokens: 70,
            output_reasoning_tokens: 30,
          },
          id,
          { providerId, timestamp: new Date(NOW) },
        );
        const ours = tariff(usageOf({ prompt, cached: 300, cacheWrite: 200, completion: 70, reasoning: 30 }));
        expect(ours, id).toBeCloseTo(theirs.total_price, 10);
        compared++;
      }
    }
    expect(compared).toBeGreaterThan(0);
  });

  it('follow the time of day where the list does', () => {
    const target = targetAt({ type: 'deepseek' }, 'deepseek-chat');
    const costs = Array.from({ length: 48 }, (_, halfHours) => {
      const at = NOW + halfHours * 1_800_000;
      const theirs = calcPrice({ input_tokens: 1e6 }, 'deepseek-chat', {
        providerId: 'deepseek',
        timestamp: new Date(at),
      });
      expect(tariffOf(target, at)(usageOf({ prompt: 1e6 }))).toBeCloseTo(theirs.total_price, 10);
      return theirs.total_price;
    });
    expect(new Set(costs).size).toBe(2);
  });

  it("give way to a target's own", () => {
    const tariff = tariffOf(targetAt({ type: 'openai' }, 'gpt-4.1', { input: 1, output: 7 }), NOW);
    expect(tariff(usageOf({ prompt: 2e6, cached: 1e6, completion: 1e6 }))).toBe(9);
  });

  it.each([
    ['gemini', 'models/gemini-3.8-flash', 'gemini-3.8-flash'],
    ['openrouter', 'openai/gpt-4.1:nitro', 'openai/gpt-4.1'],
    ['openrouter', 'openai/gpt-4.1:online:floor', 'openai/gpt-4.1'],
    ['anthropic', 'claude-mythos-5-1', 'claude-fable-5-1'],
  ])('at %s for %s are those of %s', (type, model, listed) => {
    const usage = usageOf({ prompt: 9000, cached: 300, cacheWrite: 200, cacheWriteLong: 50, completion: 70 });
    const cost = (name) => costOf(targetAt({ type }, name), usage, NOW);
    expect(cost(model)).toBeGreaterThan(0);
    expect(cost(model)).toBe(cost(listed));
  });

  it.each([
    ['the list', 'claude-opus-5', undefined, 6.25 + 10],
    ['a model that the list lacks', 'claude-fable-5-2', undefined, 10 + 16],
    ["a target's own price", 'claude-opus-5', { input: 3, output: 9 }, 3 + 6],
  ])('are twice the input for a one-hour cache write, by %s', (_, model, price, usd) => {
    const usage = usageOf({ prompt: 2e6, cacheWrite: 2e6, cacheWriteLong: 1e6 });
    expect(costOf(targetAt({ type: 'anthropic' }, model, price), usage, NOW)).toBeCloseTo(usd);
  });

  it.each([
    ['beats the list', 'openai/gpt-4.1', undefined, 0.5, 0.5],
    ['prices an unlisted model', 'lab/new', undefined, 0.5, 0.5],
    ["gives way to a target's price", 'openai/gpt-4.1', { input: 7, output: 7 }, 0.5, 7],
    ['of nothing gives way to the list', 'openai/gpt-4.1', undefined, 0, 2],
    ['of nothing makes an unlisted model free', 'lab/new', undefined, 0, 0],
    ['below nothing is no refund', 'openai/gpt-4.1', undefined, -3, 2],
    ['that is not finite is ignored', 'lab/new', undefined, Infinity, undefined],
  ])("and a provider's charge: one that %s", (_, model, price, cost, usd) => {
    const target = targetAt({ type: 'openrouter' }, model, price);
    expect(costOf(target, usageOf({ prompt: 1e6, cost }), NOW)).toBe(usd);
  });

  it.each([
    [{ type: 'openai', base_url: LOCAL }, 'gpt-4.1', true],
    [{ type: 'openai', base_url: LOCAL }, 'qwen3', false],
    [{ type: 'openai', base_url: LOCAL }, 'deepseek-chat', false],
    [{ type: 'openai', base_url: 'https://api.deepseek.com/v1' }, 'deepseek-chat', true],
    [{ type: 'ollama' }, 'gpt-oss-120b', false],
    [{ type: 'openai' }, 'no-such-model', false],
    [{ type: 'openai' }, 'whisper-1', false],
  ])('at %j for %s are known: %s', (provider, model, isKnown) => {
    expect(tariffOf(targetAt(provider, model), NOW) !== undefined).toBe(isKnown);
  });
});

describe('a model that is newer than the list', () => {
  const usage = usageOf({ prompt: 9000, cached: 300, completion: 700 });
  const BEDROCK = { type: 'bedrock', region: 'us-east-1' };
  const VERTEX = { type: 'vertex', project: 'p', location: 'global' };

  it.each([
    [{ type: 'anthropic' }, 'claude-opus-5-6', 'claude-opus-5-5'],
    [{ type: 'anthropic' }, 'claude-sonnet-7-20280101', 'claude-sonnet-5-5'],
    [{ type: 'anthropic' }, 'claude-fable-6', 'claude-fable-5-2'],
    [{ type: 'anthropic' }, 'claude-opus-4-10', 'claude-opus-4-8'],
    [{ type: 'openai' }, 'gpt-6.3-astra', 'gpt-6-astra'],
    [{ type: 'openai' }, 'gpt-6.3-sol', 'gpt-6.1-sol'],
    [{ type: 'openai' }, 'gpt-7-nova', 'gpt-6.1-sol'],
    [{ type: 'openai' }, 'o5-mini', 'o4-mini'],
    [{ type: 'gemini' }, 'gemini-3.8-flash-lite', 'gemini-3.5-flash-lite'],
    [{ type: 'gemini' }, 'gemini-4.5-pro-preview', 'gemini-3.1-pro-preview'],
    [{ type: 'deepseek' }, 'deepseek-v5-pro', 'deepseek-v4-pro'],
    [BEDROCK, 'us.anthropic.claude-opus-5-6-v1:0', 'us.anthropic.claude-opus-5-5'],
    [BEDROCK, 'global.anthropic.claude-opus-5-6', 'global.anthropic.claude-opus-5-5'],
    [VERTEX, 'claude-opus-5-6@20270101', 'claude-opus-5-5'],
  ])('at %j, %s, is estimated at the price of %s', (provider, model, listed) => {
    const known = fullCostOf(targetAt(provider, listed), usage, NOW);
    expect(known).toMatchObject({ usd: expect.any(Number), estimated: false });
    expect(fullCostOf(targetAt(provider, model), usage, NOW)).toMatchObject({
      usd: expect.closeTo(known.usd, 10),
      estimated: true,
    });
  });

  it.each([
    [{ type: 'azure', base_url: 'https://x.openai.azure.com' }, 'gpt-5.4', 0.4, false],
    [BEDROCK, 'claude-opus-5', 0.825, false],
    [VERTEX, 'claude-opus-5', 0.75, false],
    [{ ...VERTEX, location: 'europe-west1' }, 'claude-opus-5', 0.825, false],
    [{ type: 'openai', base_url: LOCAL }, 'claude-opus-5', 0.75, true],
  ])('at %j is priced by a base_model of %s', (provider, base_model, usd, estimated) => {
    const target = targetAt(provider, 'our-deployment', undefined, { base_model });
    expect(fullCostOf(target, usageOf({ prompt: 100_000, completion: 10_000 }), NOW)).toMatchObject({
      usd: expect.closeTo(usd, 10),
      estimated,
    });
  });
});

it("scales a target's own price for a service tier, as an estimate", () => {
  const target = targetAt({ type: 'openai' }, 'gpt-5.4', { input: 1, output: 1 });
  expect(fullCostOf(target, usageOf({ prompt: 1e6, tier: 'priority' }), NOW)).toMatchObject({
    usd: 2,
    estimated: true,
  });
});

describe('the check of a budget', () => {
  const configWith = (routes, client) => ({
    ledger: 'usage.db',
    providers: { openai: { keys: ['k'] }, ollama: {} },
    routes: { chat: ['openai/gpt-4.1'], local: ['ollama/qwen3'], ...routes },
    clients: { web: { ...WEB, routes: ['chat'], budget: { usd: 5, per: 'day' }, ...client } },
  });
  const check = (...parts) => checkBudgets(resolveConfig(configWith(...parts), { env: {} }));
  const chatWith = (settings) => ({ chat: { targets: ['openai/gpt-4.1'], ...settings } });

  it.each([
    ['a fallback', { chat: ['openai/gpt-4.1', 'ollama/qwen3'] }],
    ['any route, when it lists none', {}, { routes: undefined }],
    ["a route's name passed through", { chat: ['openai/*'] }],
    ['any name passed to a provider with no prices', { '*': ['ollama/*'] }, { routes: ['*'] }],
  ])('refuses one that reaches an unpriced model through %s', async (_, routes, client) => {
    await expect(check(routes, client)).rejects.toMatchObject({
      name: 'ConfigError',
      message: expect.stringMatching(/^clients\.web\.budget: .* has no price\. Give that target `price/),
    });
  });

  it('refuses `direct` to a provider with no prices', async () => {
    await expect(check({}, { direct: true })).rejects.toThrow('Set `direct: false`');
  });

  it.each([
    ['is kept off the unpriced route', {}],
    ['may not use the unpriced summary route', chatWith({ compression: 'auto', summary_route: 'local' })],
    ['has no budget', {}, { budget: undefined, routes: undefined }],
    [
      'reaches a model priced at 0',
      { chat: [{ provider: 'ollama', model: 'qwen3', price: { input: 0, output: 0 } }] },
    ],
    [
      'passes names to a target with a price',
      { '*': [{ provider: 'ollama', model: '*', price: PRICE }] },
      { routes: ['*'] },
    ],
    ['passes names that each request can be judged by', { '*': ['openai/*'] }, { routes: ['*'] }],
  ])('accepts a client that %s', async (_, routes, client) => {
    await expect(check(routes, client)).resolves.toBeUndefined();
  });

  it.each(['check', 'serve'])('is made by `%s`, which names the line', async (command) => {
    const cwd = scratchFolder();
    writeFileSync(join(cwd, 'understudy.yaml'), JSON.stringify(configWith({}, { routes: ['local'] })));
    expect(await run([command], { cwd })).toEqual({
      code: 1,
      output: expect.stringMatching(
        /^understudy.yaml:1: clients.web.budget: .* ollama\/qwen3, which has no price/,
      ),
    });
  });

  it('is made at a reload, which then changes nothing', async () => {
    const { proxy, ask, config } = await startPriced({ a: answers('Hi') }, { targets: {} });
    const clients = { web: { ...WEB, budget: { usd: 0, per: 'day' } } };
    await expect(proxy.reload({ ...config, clients })).rejects.toThrow('a/a-model, which has no price');
    expect((await ask()).status).toBe(200);
  });
});
