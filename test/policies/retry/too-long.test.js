import { describe, expect, test } from 'vitest';
import { endpointNamed } from '../../../providers/index.js';
import { ok, sequence, simulate, status, throttled } from '../../support/simulation.js';

const LONG = [{ role: 'user', content: 'Some words. '.repeat(1000) }];
const down = status(503);
const full = status(400, 'The input token count (6100) exceeds the maximum number of tokens allowed (1000).');

const SMALL = {
  'refuses the prompt': { b: full },
  'has a context_window': { b: ok, targets: { b: { context_window: 1000 } } },
};
const TROUBLES = {
  'is down': { a: down },
  'is rate limited': { a: throttled(3600) },
  'is down, on a route with wait_out': { a: down, route: { wait_out: '10m' } },
  'is rate limited, on a route with wait_out': { a: throttled(120), route: { wait_out: '10m' } },
};
const WORDS = {
  chat: /^(?=.*maximum context length is 1000 tokens)(?=.*"code":"context_length_exceeded")/,
  responses: /"code":"context_length_exceeded"/,
  messages: /"message":"prompt is too long: \d+ tokens > 1000 maximum"/,
};

describe.each(Object.entries(SMALL))('when the fallback %s', (_, { b, targets }) => {
  describe.each(Object.entries(TROUBLES))('and the primary %s', (_, { a, route }) => {
    test.each(Object.keys(WORDS))('a %s caller hears "too long" at once, each time', async (dialect) => {
      const providers = { a: { endpoints: ['chat'] }, b: { endpoints: ['chat'] } };
      const sim = await simulate({ a, b }, { route, targets, providers, dialect });
      for (const limit of [100, 101]) {
        const fields =
          dialect === 'responses'
            ? { input: LONG, max_output_tokens: limit }
            : { messages: LONG, max_tokens: limit };
        const { refusal, call, endedAt } = await sim.request(fields);
        const told = endpointNamed(dialect).endpoint.error(refusal);
        expect([told.status, told.body]).toEqual([400, expect.stringMatching(WORDS[dialect])]);
        expect(endedAt - call.startedAt).toBeLessThan(5000);
      }
    });
  });
});

describe('a shorter history is not asked for', () => {
  const targets = { b: { context_window: 1000 } };

  test('while the primary can be waited for within patience', async () => {
    const sim = await simulate({ a: sequence(throttled(5), ok), b: full });
    expect((await sim.request({ messages: LONG })).serving.target.id).toBe('a/m');
  });

  test('if the small target is out too', async () => {
    const sim = await simulate({ a: down, b: throttled(3600) }, { targets });
    await sim.request();
    expect((await sim.request({ messages: LONG })).refusal).toMatchObject({
      status: 503,
      code: 'overloaded',
    });
  });

  test('if fallback_on keeps the request from the small target', async () => {
    const sim = await simulate({ a: down, b: ok }, { targets, route: { fallback_on: ['timeout'] } });
    expect((await sim.request({ messages: LONG })).refusal.status).toBe(503);
  });
});

test('the window that is named is the largest of those left', async () => {
  const targets = { b: { context_window: 1000 }, c: { context_window: 2000 } };
  const sim = await simulate({ a: down, b: ok, c: ok }, { targets });
  const { refusal } = await sim.request({ messages: LONG });
  expect(refusal.overflow.window).toBe(2000);
  expect(refusal.message).toContain('a/m failed (overloaded)');
});

test('a request to compact is compressed to fit, although its token limit leaves no room beside the instructions', async () => {
  const sim = await simulate(
    { a: down, b: ok },
    { route: { compression: 'extractive' }, targets: { b: { context_window: 2400 } } },
  );
  const steps = Array.from({ length: 20 }, (_, at) => [
    { role: 'user', content: `Read shelf ${at}. `.repeat(20) },
    { role: 'assistant', content: `Shelf ${at} is full.` },
  ]);
  const instructions = { role: 'system', content: 'Keep good notes. '.repeat(250) };
  const messages = [instructions, ...steps.flat(), { role: 'user', content: 'Summarise all this.' }];
  const { serving } = await sim.request({ messages, max_tokens: 1600 });
  expect(serving.compression.after).toBeLessThan(1800);
  expect(sim.calls.at(-1).body.messages.at(-1)).toEqual(messages.at(-1));
});

describe('a known output limit', () => {
  const limitSent = async (model, fields, settings) => {
    const sim = await simulate({ a: ok }, { targets: { a: { model } }, ...settings });
    await sim.request(fields);
    return sim.calls.map(({ body }) => body.max_tokens);
  };

  test.each([
    ['anthropic/claude-sonnet-4-5', 65_536, 64_000],
    ['anthropic/claude-sonnet-4-5', 1000, 1000],
    ['google/gemini-2.5-pro', 128_000, 65_536],
    ['unknown-model', 500_000, 500_000],
  ])('of %s makes %i into %i before the attempt', async (model, max_tokens, sent) => {
    expect(await limitSent(model, { max_tokens })).toEqual([sent]);
  });

  test('is left to a caller that names the model itself, in its own API', async () => {
    const top = { routes: { '*': ['a/*'] } };
    expect(await limitSent('m', { model: 'gpt-4.1', max_tokens: 50_000 }, { top })).toEqual([50_000]);
  });
});
