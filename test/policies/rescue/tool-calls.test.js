import fc from 'fast-check';
import { beforeEach, describe, expect, test } from 'vitest';
import { repairToolCalls } from '../../../policies/rescue/repair-tool-calls/index.js';
import { mendObject } from '../../../policies/rescue/repair-tool-calls/mend.js';
import { textPart } from '../../../src/core/index.js';
import { ok, simulate } from '../../support/simulation.js';
import { requestIn } from './contexts.js';
import { flawIn, times, user } from './histories.js';

const BOOKING = {
  type: 'object',
  properties: { city: { type: 'string' }, nights: { type: 'integer' } },
  required: ['city'],
};

const callTo = (name, text, id = 'call_1') => ({ kind: 'tool-call', id, name, text });

let simulation;
beforeEach(async () => {
  simulation = await simulate({ a: ok }, { route: { repair_tool_calls: true } });
});

function decide(
  { text = '', toolCalls = [], finish = 'tool_calls' },
  { schema = BOOKING, rescues = [], request } = {},
) {
  const tools = [{ type: 'function', function: { name: 'book', parameters: schema } }];
  const state = requestIn(simulation, { messages: [user('Book it.')], tools, ...request });
  for (const rescue of rescues) state.used(rescue);
  const answer = { parts: [textPart(text), ...toolCalls], text, toolCalls, finish, isExtensible: true };
  return repairToolCalls.atFinish(state.context(), undefined, answer);
}

const given = (args, options) => decide({ toolCalls: [callTo('book', args)] }, options);
const complaint = (decision) => decision?.body?.get('messages').at(-1).content;

describe('arguments', () => {
  test('valid ones are left alone', () => {
    expect(given('{ "city" : "Bergen",\n"nights": 12345678901234567890 }')).toBeUndefined();
  });

  test.each([
    'Here you are:\n```json\n{"city": "Bergen",}\n```\nAnything else?',
    "{'city': 'Bergen'}",
    '{city: Bergen}',
    '{“city”: “Bergen”}',
    '{"city": "Bergen" // it\'s wet }\n}',
    '{"city": "Bergen"}}',
    '{"city": "Bergen"}{"city": "Bergen"}',
    '"{\\"city\\": \\"Bergen\\"}"',
  ])('%j is mended', (args) => {
    const { kind, toolCalls } = given(args);
    expect([kind, toolCalls[0].id]).toEqual(['amend', 'call_1']);
    expect(JSON.parse(toolCalls[0].text)).toEqual({ city: 'Bergen' });
  });

  test('mending keeps big integers, and the bytes of the calls that were right', () => {
    const right = callTo('book', '{ "city": "Bodø" }', 'call_2');
    const { toolCalls } = decide({
      toolCalls: [callTo('book', "{city:'A',nights:12345678901234567890}"), right],
    });
    expect(toolCalls[0].text).toContain(':12345678901234567890}');
    expect(toolCalls[1]).toEqual(right);
  });

  test('none at all become an empty object, if the schema allows', () => {
    expect(given('', { schema: { type: 'object' } }).toolCalls[0].text).toBe('{}');
    expect(complaint(given(''))).toContain("required property 'city'");
  });

  test.each([
    '{"city": "Ber',
    '{"city": "Bergen", "nights": 1',
    '```json\n{"city": "a}b\n```',
    '{"city": "Bergen", "stops": [1, 2}',
    '{"city": "Bergen", "stops": [1, 2, ...]}',
    '{"city": "Bergen", "note": }',
    '{"city": "Bergen"}, "nights": 2}',
    '{"city": "Bergen"} {"city": "Bodø"}',
    '[{"city": "Bergen"},',
    'Bergen',
  ])('%j is sent back, not guessed', (args) => {
    const decision = given(args);
    expect(decision).toMatchObject({ kind: 'continue', mode: 'redo', rescue: 'repair_tool_calls' });
    expect(complaint(decision)).toContain(args);
    expect(decision.body.get('messages')[1].tool_calls[0].function.arguments).toBe('{}');
  });

  test('no start of an object is ever completed', () => {
    const objects = fc.dictionary(fc.string(), fc.jsonValue()).map((value) => JSON.stringify(value));
    const refusesEveryStart = (json) =>
      times(json.length, (end) => mendObject(json.slice(0, end))).every((x) => !x);
    fc.assert(fc.property(objects, refusesEveryStart), { seed: 4, numRuns: 40 });
  });

  test('any object survives a fence unchanged', () => {
    const objects = fc.dictionary(fc.string(), fc.jsonValue()).map((value) => JSON.stringify(value, null, 1));
    const survives = (json) => mendObject(`\`\`\`json\n${json}\n\`\`\``) === json;
    fc.assert(fc.property(objects, survives), { seed: 4, numRuns: 300 });
  });

  test('an answer that hit its token limit is left alone', () => {
    expect(decide({ toolCalls: [callTo('book', '{"city": "Ber')], finish: 'length' })).toBeUndefined();
  });
});

describe('sending back', () => {
  test('every call gets a result that says what to do, in a history that providers accept', () => {
    const toolCalls = [
      callTo('book', '{"city":"A"}'),
      callTo('rent a car', '{}'),
      callTo('book', '{"city":1}', ''),
    ];
    const messages = decide({ text: 'On it.', toolCalls }).body.get('messages');
    expect(flawIn(messages)).toBeUndefined();
    expect(new Set(messages[1].tool_calls.map(({ id }) => id)).size).toBe(3);
    expect(messages.slice(1).map(({ content }) => content)).toEqual([
      'On it.',
      expect.stringContaining('Not run'),
      expect.stringContaining('no tool named "rent a car". The tools are: book'),
      expect.stringContaining('arguments/city must be string'),
    ]);
  });

  test('after two tries the answer is relayed as it is', () => {
    expect(given('{}', { rescues: ['repair_tool_calls'] }).kind).toBe('continue');
    expect(given('{}', { rescues: ['repair_tool_calls', 'repair_tool_calls'] })).toBeUndefined();
  });

  test('arguments that still stop short after two tries are an error', () => {
    const decision = given('{"city": "Ber', { rescues: ['repair_tool_calls', 'repair_tool_calls'] });
    expect(decision).toMatchObject({ kind: 'give-up', error: { code: 'incomplete_tool_call' } });
  });

  test('a custom tool is not judged', () => {
    expect(decide({ toolCalls: [{ ...callTo('sh', 'ls {'), isFreeform: true }] })).toBeUndefined();
  });
});

describe('calls written as text', () => {
  const tagged = (name, args) => `<tool_call>\n{"name": "${name}", "arguments": ${args}}\n</tool_call>`;
  const written = (text, options) => decide({ text, finish: 'stop' }, options);

  test('are lifted, each with an id of its own', () => {
    const args = '{"city": "Bergen", "nights": 12345678901234567890}';
    const { text, toolCalls } = written(
      `On it. ${tagged('book', args)}\n${tagged('book', "{city: 'Bodø'}")}`,
    );
    expect(text).toBe('On it. ');
    expect(toolCalls.map((call) => call.text)).toEqual([args, '{"city": "Bodø"}']);
    expect(toolCalls[0].id).not.toBe(toolCalls[1].id);
  });

  test('may use parameter tags, typed by the schema', () => {
    const parameters = '<parameter=city>\n1066\n</parameter>\n<parameter=nights>\n2\n</parameter>';
    const { toolCalls } = written(`<tool_call>\n<function=book>\n${parameters}\n</function>\n</tool_call>`);
    expect(toolCalls[0]).toMatchObject({ name: 'book', text: '{"city":"1066","nights":2}' });
  });

  test('stay text when the tool is unknown, or the call is only mentioned or not allowed', () => {
    const call = tagged('book', '{"city": "A"}');
    expect(written(tagged('fly', '{}'))).toBeUndefined();
    expect(written(`Write:\n\`\`\`\n${call}\n\`\`\``)).toBeUndefined();
    expect(written(`<think>Maybe ${call}</think>No.`)).toBeUndefined();
    expect(written(call, { request: { tool_choice: 'none' } })).toBeUndefined();
  });

  test('go back when cut off or against the schema', () => {
    expect(complaint(written('<tool_call>{"name": "book", "arguments": {"city": "Be'))).toContain('cut off');
    expect(complaint(written(tagged('book', '{}')))).toContain('city');
  });
});

describe("a caller's schema", () => {
  const withCity = (city, rest) => ({ schema: { properties: { city }, ...rest } });

  test.each([
    'http://json-schema.org/draft-04/schema#',
    'http://json-schema.org/draft-07/schema#',
    'https://json-schema.org/draft/2020-12/schema',
  ])('may be of %s', ($schema) => {
    const options = withCity(
      { type: 'string', pattern: '^[a-z\\_]+$', format: 'town' },
      { $schema, id: 'a' },
    );
    expect(given('{"city":"bergen"}', options)).toBeUndefined();
    expect(complaint(given('{"city":"B"}', options))).toContain('must match pattern');
  });

  test('may spell a tuple either way', () => {
    const pair = [{ type: 'number' }, { type: 'string' }];
    for (const city of [{ items: pair }, { prefixItems: pair, items: false }]) {
      expect(given('{"city":[1,"a"]}', withCity(city))).toBeUndefined();
      expect(given('{"city":["a",1]}', withCity(city)).kind).toBe('continue');
    }
  });

  test.each([{ type: 'town' }, { $ref: 'other.json' }, { pattern: '(' }, { $async: true, type: 'number' }])(
    'that cannot be compiled (%j) costs no request',
    (city) => expect(given('{"city":"Bergen"}', withCity(city))).toBeUndefined(),
  );

  test("never meets another's $id", () => {
    expect(given('{"city":1}', withCity({ type: 'number' }, { $id: 'same' }))).toBeUndefined();
    expect(given('{"city":1}', withCity({ type: 'string' }, { $id: 'same' })).kind).toBe('continue');
  });

  test('that ran out of time is left alone for a minute', async () => {
    const options = withCity({ pattern: '^(b+)+$' });
    expect(given(`{"city":"${'b'.repeat(80)}!"}`, options)).toBeUndefined();
    expect(given('{"city":"!"}', options)).toBeUndefined();
    await simulation.pass(60_000);
    expect(given('{"city":"!"}', options).kind).toBe('continue');
  });

  const doubling = times(60, (n) => [`d${n}`, { allOf: times(2, () => ({ $ref: `#/$defs/d${n + 1}` })) }]);
  const $defs = { ...Object.fromEntries(doubling), d60: { type: 'string' } };

  test.each([
    ['a pattern that backtracks', withCity({ pattern: '^(a+)+$' }), `${'a'.repeat(80)}!`],
    ['references that double', withCity({ $ref: '#/$defs/d0' }, { $defs }), 'Bergen'],
    ['a reference to itself', { schema: { allOf: [{ $ref: '#' }] } }, 'Bergen'],
    ['uniqueItems over many objects', withCity({ uniqueItems: true }), times(100_000, (n) => ({ n }))],
  ])('with %s is given up on, and the arguments are still mended', (_, options, city) => {
    expect(given(`Sure: ${JSON.stringify({ city })}`, options).kind).toBe('amend');
    expect(given('{}').kind).toBe('continue');
  });
});
