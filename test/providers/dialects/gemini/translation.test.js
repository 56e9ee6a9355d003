import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { Answer, BadRequest } from '../../../../src/core/index.js';
import { Refused } from '../../fakes/fake.js';
import { gemini } from '../../fakes/gemini.js';
import { MODELS } from '../../fakes/gemini-rules.js';
import {
  call,
  calling,
  FLASH,
  file,
  image,
  lacks,
  PDF,
  PNG,
  result,
  schemaFormat,
  send,
  toolTurn,
  user,
  WEATHER,
} from './support.js';

const RUNS = { seed: 5, numRuns: 250 };

const some = (item, maxLength = 3) => fc.array(item, { maxLength });
const words = fc.oneof(fc.constantFrom('', ' ', '\n', 'Hi '), fc.string({ unit: 'grapheme', maxLength: 12 }));
const mark = fc.constant({ type: 'ephemeral' });
const textPart = fc.record(
  { type: fc.constant('text'), text: words, cache_control: mark },
  { requiredKeys: ['type', 'text'] },
);
const mediaPart = fc.constantFrom(
  image(`data:image/png;base64,${PNG}`),
  image(`data:image/jpeg;base64,${PNG}`),
  image('https://example.com/a.png'),
  file(`data:application/pdf;base64,${PDF}`, 'a.pdf'),
);
const texts = fc.oneof(words, some(textPart));
const anything = fc.oneof(words, some(fc.oneof(textPart, mediaPart)));
const said = (role, content) => content.map((given) => [{ role, content: given }]);
const id = fc.oneof(
  fc.constantFrom('call_0', 'functions.weather:0', 'x'.repeat(80)),
  fc.string({ minLength: 1 }),
);
const args = fc.oneof(fc.constantFrom('', '{}', '{"city": "Os', '[1]'), fc.json({ maxDepth: 1 }));

const toolStep = fc
  .tuple(
    fc.option(texts),
    fc.uniqueArray(fc.tuple(id, args, anything), {
      minLength: 1,
      maxLength: 3,
      selector: ([given]) => given,
    }),
    fc.boolean(),
  )
  .map(([content, calls, reversed]) => [
    { ...calling(...calls.map(([given, json]) => call(given, json))), content, reasoning_content: 'Hm' },
    ...(reversed ? calls.toReversed() : calls).map(([given, , output]) => result(given, output)),
  ]);

const history = fc
  .array(
    fc.oneof(
      said('system', texts),
      said('developer', texts),
      said('user', anything),
      said('assistant', texts),
      toolStep,
    ),
    { minLength: 1, maxLength: 8 },
  )
  .map((steps) => steps.flat());

const SCHEMA = {
  type: 'object',
  properties: {
    n: { type: 'integer', minimum: 1 },
    kind: { oneOf: [{ const: 'a' }, { type: 'string', maxLength: 3 }] },
  },
};

const request = fc
  .record(
    {
      messages: history,
      stream: fc.boolean(),
      tooling: fc.record({
        tools: fc.constantFrom(
          [WEATHER],
          [{ type: 'function', function: { name: 'weather' } }],
          [{ type: 'function', function: { name: 'weather', strict: true, parameters: SCHEMA } }],
        ),
        tool_choice: fc.constantFrom(null, 'auto', 'none', 'required', {
          type: 'function',
          function: { name: 'weather' },
        }),
        parallel_tool_calls: fc.boolean(),
      }),
      response_format: fc.constantFrom({ type: 'text' }, { type: 'json_object' }, schemaFormat(SCHEMA)),
      reasoning_effort: fc.constantFrom('none', 'minimal', 'low', 'medium', 'high', 'xhigh', 'max'),
      max_completion_tokens: fc.constantFrom(1, 1024, 1025, 4000, 60_000),
      temperature: fc.constantFrom(0, 0.7, 2, null),
      top_p: fc.constant(0.9),
      presence_penalty: fc.constant(0.5),
      seed: fc.maxSafeInteger(),
      stop: fc.constantFrom('END', ['a', 'b'], []),
      cache_control: mark,
    },
    { requiredKeys: ['messages'] },
  )
  .map(({ tooling, ...rest }) => ({ ...rest, ...tooling }));

function ask(model, fields) {
  const sent = send(model, fields);
  return { ...sent, answer: gemini.answer({ path: sent.path, headers: sent.headers, params: sent.json }) };
}

it.each(MODELS)('%s accepts any valid history, gets every word and file of it, and finishes', (model) => {
  const holds = (fields) => {
    fc.pre(!lacks(model, fields));
    const { text, answer, reader } = ask(model, fields);
    const parts = fields.messages.flatMap(({ content }) => content ?? []);
    for (const part of parts) {
      const written = (part.text ?? (typeof part === 'string' ? part : '')).trim();
      expect(text).toContain(JSON.stringify(written).slice(1, -1));
    }
    expect(text.split(PNG).length).toBe(JSON.stringify(parts).split(PNG).length);
    const events = answer.whole
      ? reader.whole(answer.whole)
      : answer.events.flatMap((event) => reader.event(event));
    expect(Answer.of(events).finish.reason).toMatch(/^(stop|tool_calls)$/);
  };
  fc.assert(fc.property(request, holds), RUNS);
});

describe('the fake', () => {
  const spoil = (change) => {
    const { path, headers, json } = ask(FLASH, { messages: toolTurn('a'), tools: [WEATHER] });
    change(json);
    return () => gemini.answer({ path, headers, params: json });
  };

  it.each([
    ['an unsigned call', (json) => delete json.contents[1].parts[0].thoughtSignature],
    [
      'a result under another id',
      (json) => Object.assign(json.contents[2].parts[0].functionResponse, { id: 'b' }),
    ],
    ['a prefill', (json) => json.contents.push({ role: 'model', parts: [{ text: 'So' }] })],
  ])('refuses %s', (_, change) => {
    expect(spoil(change)).toThrow(Refused);
  });
});

describe('any request', () => {
  it.each([
    [{ messages: [user([file('data:application/zip;base64,UEsD')])] }, 'a file of type "application/zip"'],
    [{ messages: [user([image('http://example.com/a.png')])] }, 'a link to "image/png"'],
    [{ n: 1, logprobs: false, logit_bias: {}, modalities: ['text'], tools: null, stop: null }, undefined],
  ])('with %j lacks %s', (fields, expected) => {
    expect(lacks(FLASH, fields)).toBe(expected);
  });

  it('keeps the big integers and key order of schemas and arguments', () => {
    const schema = '{"type":"object","properties":{"2":{"maximum":12345678901234567891},"1":{"title":"],"}}}';
    const written = '{"2":98765432109876543211,"1":0}';
    const messages = JSON.stringify([user('Hi'), calling(call('a', written)), result('a')]);
    const tools = `[ ${JSON.stringify(WEATHER)} , {"type":"function","function":{"name":"b","parameters":${schema}}} ]`;
    const { text } = send(FLASH, `{"messages":${messages},"tools":${tools}}`);
    expect(text).toContain(schema);
    expect(text).toContain(written);
  });

  it('is made acceptable when calls or results were trimmed from it', () => {
    const messages = [
      result('gone', 'Rain'),
      calling(call('a'), call('a'), call('b')),
      result('a', 'Fog'),
      user('So?'),
      result('a', 'Hail'),
    ];
    expect(ask(FLASH, { messages }).text).toMatch(/Rain.*Fog.*Hail.*no result.*So\?/);
  });

  it('says which field is wrong', () => {
    expect(() => send(FLASH, { messages: [user('Hi'), user([{ type: 'text', text: 5 }])] })).toThrow(
      '"messages[1].content[0].text" must be a string.',
    );
  });

  it('is translated or refused as a bad request, whatever is put anywhere in it', () => {
    const places = (value) =>
      value && typeof value === 'object'
        ? Object.keys(value).flatMap((key) => [[value, key], ...places(value[key])])
        : [];
    const holds = (valid, place, junk) => {
      const fields = JSON.parse(JSON.stringify(valid));
      const all = places(fields);
      const [holder, key] = all[place % all.length];
      holder[key] = junk;
      try {
        lacks(FLASH, fields);
        send(FLASH, fields);
      } catch (error) {
        expect(error).toBeInstanceOf(BadRequest);
      }
    };
    fc.assert(fc.property(request, fc.nat(), fc.jsonValue({ maxDepth: 1 }), holds), {
      ...RUNS,
      numRuns: 1500,
    });
  });
});
