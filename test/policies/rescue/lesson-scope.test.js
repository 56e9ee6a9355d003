import { expect, test } from 'vitest';
import { learn, lessonOf, lessonScope } from '../../../src/core/index.js';
import { asking, from, ok, simulate, status } from '../../support/simulation.js';
import { requestIn } from './contexts.js';

const REFUSED = { temperature: 0.2, reasoning_effort: 'high' };

/** A model that takes no temperature while it reasons, and has refused Ann's once. */
async function afterRefusal(stream) {
  const a = (call) =>
    call.body.reasoning_effort === 'high' && 'temperature' in call.body
      ? status(400, "Unsupported parameter: 'temperature' is not supported with this model.")
      : ok(call);
  const sim = await simulate({ a });
  await sim.request({ ...REFUSED, stream }, from('ann'));
  sim.calls.length = 0;
  return sim;
}

test.each([true, false])("a lesson serves the same caller's next turn (stream: %s)", async (stream) => {
  const sim = await afterRefusal(stream);
  await sim.request({ ...asking('And then?'), stream, ...REFUSED }, from('ann'));
  expect(sim.calls.map(({ body }) => body.temperature)).toEqual([undefined]);
});

test.each([
  ['another caller', REFUSED, from('bob')],
  ['other settings', { temperature: 0.2, reasoning_effort: 'none' }, from('ann')],
  ['another value', { ...REFUSED, temperature: 1 }, from('ann')],
  ['a beta', REFUSED, { ...from('ann'), 'openai-beta': 'warm' }],
])('it does not change a request with %s', async (_name, fields, headers) => {
  const sim = await afterRefusal(false);
  await sim.request({ ...fields, stream: false }, headers);
  expect(sim.calls[0].body.temperature).toBe(fields.temperature);
});

test("a stream's workaround is remembered for its caller alone", async () => {
  const a = (call) => ('store' in call.body ? status(400, "Unsupported parameter: 'store'.") : ok(call));
  const sim = await simulate({ a });
  for (const token of ['ann', 'ann', 'bob']) await sim.request({ stream: true, store: true }, from(token));
  expect(sim.calls.map(({ body }) => 'store' in body)).toEqual([true, false, false, true, false]);
});

test("a model's cap is shared, except with a request whose beta may raise it", async () => {
  const cap = status(400, 'This model supports at most 4096 completion tokens.');
  const sim = await simulate({ a: (call) => (call.number === 1 ? cap : ok(call)) });
  for (const headers of [from('ann'), from('bob'), { 'openai-beta': 'long-output' }])
    await sim.request({ max_tokens: 9000 }, headers);
  const limits = sim.calls.map(({ body }) => body.max_tokens ?? body.max_completion_tokens);
  expect(limits).toEqual([9000, 4096, 4096, 9000]);
});

test('an id counts by its length, and a token limit by its presence', async () => {
  const sim = await simulate({ a: ok });
  const scopeOf = (fields) => lessonScope(requestIn(sim, { ...asking('Hi'), ...fields }).call);
  expect(scopeOf({ prompt_cache_key: 'ab', max_tokens: 1 })).toBe(
    scopeOf({ max_tokens: 2, prompt_cache_key: 'cd' }),
  );
  expect(scopeOf({ prompt_cache_key: 'ab' })).not.toBe(scopeOf({ prompt_cache_key: 'k'.repeat(80) }));
});

test("no caller evicts another's lessons, and no token is stored", async () => {
  const sim = await afterRefusal(false);
  const { state } = sim.deps;
  const [lesson] = state.facts.all('learned');
  const context = requestIn(sim, asking('Hi')).context();
  const flood = learn(context, context.targets[0], 'window', 1000);
  state.apply(flood);
  for (let n = 0; n < 30_000; n++) state.apply({ ...flood, id: `${flood.id}${n}` });
  expect(lessonOf(context, context.targets[0], 'window')).toBeUndefined();
  expect(state.fact('learned', lesson.id)).toBe(lesson);
  expect(JSON.stringify(lesson)).not.toContain('ann');
});
