import { expect, it } from 'vitest';
import { repairParams } from '../../../policies/rescue/repair-params.js';
import { Body } from '../../../src/core/index.js';

const cap = (outputCap, rest) => ({ reason: 'output_cap', message: '', outputCap, ...rest });
const refuses = (parameter, rest) => ({ reason: 'unsupported_parameter', message: '', parameter, ...rest });
/** A model that refuses a field whenever it is sent. */
const refusing = (name, rest) => (body) => (name in body ? refuses(name, rest) : undefined);

/** One model, and what is learned about it. `call` runs the hooks as the engine does, and gives the bodies sent. */
function model({ type = 'openai', endpoint = 'chat' } = {}) {
  const target = { id: 'p/m', provider: { type } };
  let lesson;
  const state = { learned: () => lesson?.value, fact: () => lesson };
  return (fields, provider = () => undefined) => {
    const attempts = [];
    const context = { now: 0, state, leg: 0, attempts, call: { endpoint: { name: endpoint } } };
    const original = Body.of(fields);
    const sent = [];
    for (;;) {
      const body = repairParams.prepare(context, target, original)?.body ?? original;
      sent.push(JSON.parse(body.bytes()));
      const attempt = { target, body, leg: 0, failure: provider(sent.at(-1)) };
      attempts.push(attempt);
      lesson = repairParams.ended(context, attempt) ?? lesson;
      if (!attempt.failure || !repairParams.onFailure(context, attempt, attempt.failure)) return sent;
    }
  };
}

const capped = (most, rest) => (body) =>
  (Object.values(body)[0] ?? Infinity) > most ? cap(most, rest) : undefined;

it.each(['max_tokens', 'max_completion_tokens', 'max_output_tokens'])(
  'lowers %s to the cap, and remembers it',
  (name) => {
    const call = model();
    expect(call({ [name]: 9000 }, capped(4096))).toEqual([{ [name]: 9000 }, { [name]: 4096 }]);
    expect(call({ [name]: 5000 })).toEqual([{ [name]: 4096 }]);
    expect(call({ [name]: 10 })).toEqual([{ [name]: 10 }]);
    expect(call({})).toEqual([{}]);
  },
);

it('forgets a cap that depended on the prompt', () => {
  const call = model();
  expect(call({ max_tokens: 9000 }, capped(900, { capDependsOnPrompt: true })).at(-1)).toEqual({
    max_tokens: 900,
  });
  expect(call({ max_tokens: 9000 })).toEqual([{ max_tokens: 9000 }]);
});

it('sets a limit when a default was too high', () => {
  expect(model({ endpoint: 'responses' })({}, capped(4096)).at(-1)).toEqual({ max_output_tokens: 4096 });
  const call = model({ type: 'anthropic' });
  expect(call({}, capped(4096))).toEqual([{}, { max_tokens: 4096 }]);
  expect(call({})).toEqual([{ max_tokens: 4096 }]);
});

it('renames the limit either way, and remembers the latest name', () => {
  const call = model();
  call({ max_tokens: 5 }, refusing('max_tokens', { replacement: 'max_completion_tokens' }));
  expect(call({ max_tokens: 7 })).toEqual([{ max_completion_tokens: 7 }]);
  expect(call({ max_tokens: 7 }, refusing('max_completion_tokens')).at(-1)).toEqual({ max_tokens: 7 });
  expect(call({ max_completion_tokens: 8 })).toEqual([{ max_tokens: 8 }]);
});

it('mends one thing after another, and remembers them all', () => {
  const call = model();
  const strict = (body) =>
    refusing('temperature')(body) ??
    refusing('max_tokens', { replacement: 'max_completion_tokens' })(body) ??
    (body.max_completion_tokens > 4096 ? cap(4096) : undefined);
  const fields = { max_tokens: 9000, temperature: 0.2, top_p: 0.5 };
  expect(call(fields, strict)).toHaveLength(4);
  expect(call(fields, strict)).toEqual([{ top_p: 0.5, max_completion_tokens: 4096 }]);
});

it('does not remember a field that was refused for the company it kept', () => {
  const call = model();
  const message = '`temperature` and `top_p` cannot both be specified.';
  expect(call({ temperature: 1, top_p: 1 }, refusing('top_p', { message })).at(-1)).toEqual({
    temperature: 1,
  });
  expect(call({ top_p: 1 })).toEqual([{ top_p: 1 }]);
});

it.each(['tools', 'tool_choice', 'response_format', 'n', 'stop', 'messages', 'max_tokens'])(
  'never drops %s',
  (name) => {
    const call = model();
    expect(call({ [name]: 1 }, refusing(name))).toHaveLength(1);
    expect(call({ [name]: 1 })).toEqual([{ [name]: 1 }]);
  },
);

it.each([
  ['a value out of range', { reason: 'bad_request', message: '', parameter: 'temperature' }],
  ['a field that was not sent', refuses('top_k')],
  ['a cap that was not passed', cap(4096)],
  ['a cap with no number', cap(undefined)],
])('neither retries nor learns from %s', (_, failure) => {
  const call = model();
  expect(call({ temperature: 9, max_tokens: 100 }, () => failure)).toHaveLength(1);
  const later = { temperature: 1, top_k: 1, max_tokens: 9000 };
  expect(call(later)).toEqual([later]);
});

it('gives up after five repairs', () => {
  expect(model()({ max_tokens: 9000 }, (body) => cap(body.max_tokens - 1))).toHaveLength(6);
});
