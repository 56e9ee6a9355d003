import { describe, expect, test } from 'vitest';
import { ok, simulate, status } from '../../support/simulation.js';

const FIELDS = ['max_tokens', 'max_completion_tokens', 'max_output_tokens', 'temperature', 'top_p', 'top_k'];
const limitOf = (body) => body.max_tokens ?? body.max_completion_tokens ?? body.max_output_tokens;

const capped = (most) => (body) =>
  (limitOf(body) ?? Infinity) > most ? `This model supports at most ${most} completion tokens.` : undefined;
const refusing =
  (name, advice = '') =>
  (body) =>
    name in body ? `Unsupported parameter: '${name}'. ${advice}` : undefined;
const USE_NEWER = "Use 'max_completion_tokens' instead.";

/** One model. The function that it gives makes a request, and tells which limit and sampling fields each attempt sent. */
async function model({ dialect, type = 'openai', endpoints = ['chat'] } = {}) {
  let complaintOf;
  const a = (call) => {
    const complaint = complaintOf?.(call.body);
    // A refusal that ends a request at once will do where `ok` does not speak the target's dialect.
    return complaint
      ? status(400, complaint)
      : endpoints[0] === 'chat'
        ? ok(call)
        : status(400, 'The prompt was blocked.');
  };
  const sim = await simulate(
    { a },
    { dialect, route: { repair_params: true }, providers: { a: { type, endpoints } } },
  );
  return async (fields, complain) => {
    complaintOf = complain;
    await sim.request(fields);
    expect(sim.crashes).toEqual([]);
    const pick = ({ body }) =>
      Object.fromEntries(Object.entries(body).filter(([name]) => FIELDS.includes(name)));
    return sim.calls.splice(0).map(pick);
  };
}

describe.each([
  ['chat', 'max_tokens'],
  ['chat', 'max_completion_tokens'],
  ['responses', 'max_output_tokens'],
  ['messages', 'max_tokens'],
])('a %s caller with %s', (dialect, name) => {
  test.each([
    ['chat', 'openai'],
    ['responses', 'openai'],
    ['messages', 'anthropic'],
  ])('has it lowered to the cap of a %s target, which is remembered', async (endpoint, type) => {
    const call = await model({ dialect, type, endpoints: [endpoint] });
    expect((await call({ [name]: 9000 }, capped(4096))).map(limitOf)).toEqual([9000, 4096]);
    expect((await call({ [name]: 5000 })).map(limitOf)).toEqual([4096]);
    expect((await call({ [name]: 100 })).map(limitOf)).toEqual([100]);
  });

  test('has one thing mended after another, and all of them remembered', async () => {
    const call = await model({ dialect, type: 'together' });
    const strict = (body) =>
      refusing('temperature')(body) ?? refusing('max_tokens', USE_NEWER)(body) ?? capped(4096)(body);
    const fields = { [name]: 9000, temperature: 0.2, top_p: 0.5 };
    expect(await call(fields, strict)).toHaveLength(4);
    expect(await call(fields, strict)).toEqual([{ top_p: 0.5, max_completion_tokens: 4096 }]);
  });
});

test('forgets a cap that depended on the prompt', async () => {
  const call = await model();
  const crowded = (body) =>
    body.max_tokens > 900 && `Over the context limit: 9100 + ${body.max_tokens} > 10000. Prompt is too long.`;
  expect((await call({ max_tokens: 9000 }, crowded)).at(-1)).toEqual({ max_tokens: 900 });
  expect(await call({ max_tokens: 9000 })).toEqual([{ max_tokens: 9000 }]);
});

test("sets a limit when the server's default was too high, but only after a refusal", async () => {
  const call = await model();
  expect(await call({}, capped(4096))).toEqual([{}, { max_tokens: 4096 }]);
  expect(await call({})).toEqual([{}]);
});

test("lowers a dialect's own default for good", async () => {
  const call = await model({ type: 'anthropic', endpoints: ['messages'] });
  expect((await call({}, capped(2048))).at(-1)).toEqual({ max_tokens: 2048 });
  expect(await call({})).toEqual([{ max_tokens: 2048 }]);
});

test('renames the limit either way, and remembers the latest name', async () => {
  const call = await model();
  await call({ max_tokens: 5 }, refusing('max_tokens', USE_NEWER));
  expect(await call({ max_tokens: 7 })).toEqual([{ max_completion_tokens: 7 }]);
  expect((await call({ max_tokens: 7 }, refusing('max_completion_tokens'))).at(-1)).toEqual({
    max_tokens: 7,
  });
  expect(await call({ max_completion_tokens: 8 })).toEqual([{ max_tokens: 8 }]);
});

test('does not remember a field that was refused for the company it kept', async () => {
  const call = await model();
  const either = (body) =>
    body.temperature && body.top_p && '`temperature` and `top_p` cannot both be specified.';
  expect((await call({ temperature: 1, top_p: 1 }, either)).at(-1)).toEqual({ temperature: 1 });
  expect(await call({ top_p: 1 })).toEqual([{ top_p: 1 }]);
});

test.each([
  ['tools', [{ type: 'function', function: { name: 'f' } }]],
  ['tool_choice', 'required'],
  ['response_format', { type: 'json_object' }],
  ['n', 2],
  ['stop', 'END'],
  ['max_tokens', 1],
])('never drops %s', async (name, value) => {
  const call = await model();
  expect(await call({ [name]: value }, refusing(name))).toHaveLength(1);
  expect(
    await call({ [name]: value }, (body) => !(name in body) && 'Unsupported parameter: temperature'),
  ).toHaveLength(1);
});

test.each([
  ['a value out of range', 'Invalid value for temperature.'],
  ['a field that was not sent', "Unsupported parameter: 'top_k'."],
  ['a cap that was not passed', 'This model supports at most 4096 completion tokens.'],
  ['a cap with no number', 'max_tokens exceeds the limit'],
])('neither retries nor learns from %s', async (_name, complaint) => {
  const call = await model();
  expect(await call({ temperature: 9, max_tokens: 100 }, () => complaint)).toHaveLength(1);
  const later = { temperature: 1, top_k: 1, max_tokens: 9000 };
  expect(await call(later)).toEqual([later]);
});

test('gives up after five repairs', async () => {
  const call = await model();
  expect(await call({ max_tokens: 9000 }, (body) => capped(body.max_tokens - 1)(body))).toHaveLength(6);
});
