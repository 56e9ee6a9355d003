import fc from 'fast-check';
import { describe, expect, it, vi } from 'vitest';
import { itemsOf } from '../../providers/common/verbatim.js';
import { BadRequest, Body } from '../../src/core/index.js';
import { anthropic } from './fakes/anthropic.js';
import { MODELS as CLAUDES } from './fakes/anthropic-rules.js';
import { Refused } from './fakes/fake.js';
import { gemini } from './fakes/gemini.js';
import { MODELS as GEMINIS } from './fakes/gemini-rules.js';
import { call, calling, lacks, result, send, target, toolTurn, user, WEATHER } from './outbound.js';
import { assemble, file, image, PDF, PNG, schemaFormat, translate } from './replies.js';

const RUNS = { seed: 5, numRuns: 250 };
const TARGETS = [
  ...CLAUDES.map((model) => [`anthropic/${model}`, anthropic]),
  ...GEMINIS.map((model) => [`gemini/${model}`, gemini]),
];
const ONE_OF_EACH = ['anthropic/claude-haiku-4-5', 'gemini/gemini-3.6-flash'];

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

function ask(to, fake, fields) {
  const sent = send(target(to, { basePath: fake.basePath }), fields);
  return { ...sent, answer: fake.answer({ path: sent.path, headers: sent.headers, params: sent.json }) };
}

describe.each(TARGETS)('%s', (to, fake) => {
  it('accepts any valid history, gets every word and file of it, and gives a reply that the SDK can read', async () => {
    const holds = async (fields) => {
      fc.pre(!lacks(to, fields));
      const { text, answer, translator } = ask(to, fake, fields);
      const parts = fields.messages.flatMap(({ content }) => content ?? []);
      for (const part of parts) {
        const written = (part.text ?? (typeof part === 'string' ? part : '')).trim();
        expect(text).toContain(JSON.stringify(written).slice(1, -1));
      }
      expect(text.split(PNG).length).toBe(JSON.stringify(parts).split(PNG).length);
      if (fields.response_format?.type === 'json_object') return;
      const reply = answer.whole
        ? translator.whole(answer.whole)
        : await assemble(translate(translator, answer.events));
      expect(reply.choices[0].finish_reason).toMatch(/^(stop|tool_calls)$/);
    };
    await fc.assert(fc.asyncProperty(request, holds), RUNS);
  });
});

describe('the fakes', () => {
  const spoil = (to, fake, change) => {
    const { path, headers, json } = ask(to, fake, { messages: toolTurn('a'), tools: [WEATHER] });
    change(json);
    return () => fake.answer({ path, headers, params: json });
  };

  it.each([
    ['a call with no result', (json) => json.messages[2].content.splice(0, 1, { type: 'text', text: 'Hi' })],
    ['an empty text', (json) => json.messages[0].content.push({ type: 'text', text: '' })],
    [
      'a forged thought',
      (json) => json.messages[1].content.unshift({ type: 'thinking', thinking: '', signature: 'x' }),
    ],
    [
      'thinking begun midway',
      (json) => Object.assign(json, { thinking: { type: 'enabled', budget_tokens: 1024 } }),
    ],
  ])('of Anthropic refuses %s', (_, change) => {
    expect(spoil(ONE_OF_EACH[0], anthropic, change)).toThrow(Refused);
  });

  it.each([
    ['an unsigned call', (json) => delete json.contents[1].parts[0].thoughtSignature],
    [
      'a result under another id',
      (json) => Object.assign(json.contents[2].parts[0].functionResponse, { id: 'b' }),
    ],
    ['a prefill', (json) => json.contents.push({ role: 'model', parts: [{ text: 'So' }] })],
  ])('of Gemini refuses %s', (_, change) => {
    expect(spoil(ONE_OF_EACH[1], gemini, change)).toThrow(Refused);
  });
});

describe.each(TARGETS.filter(([to]) => ONE_OF_EACH.includes(to)))('any request to %s', (to, fake) => {
  it.each([
    [{ n: 2 }, 'n above 1'],
    [{ logprobs: true }, 'logprobs'],
    [{ logit_bias: { 1: 5 } }, 'logit_bias'],
    [{ modalities: ['text', 'audio'] }, 'output other than text'],
    [{ web_search_options: {} }, 'web_search_options'],
    [{ functions: [WEATHER.function] }, 'legacy function calls'],
    [{ tools: [{ type: 'custom', custom: { name: 'a' } }] }, 'tools of type "custom"'],
    [{ messages: [user([{ type: 'video_url', video_url: {} }])] }, 'content of type "video_url"'],
    [{ messages: [user([{ type: 'file', file: { file_id: 'f' } }])] }, 'a file uploaded to another provider'],
    [{ messages: [user([file('data:application/zip;base64,UEsD')])] }, 'a file of type "application/zip"'],
    [{ messages: [user([image('http://example.com/a.png')])] }, 'a link to "image/png"'],
    [{ n: 1, logprobs: false, logit_bias: {}, modalities: ['text'], tools: null, stop: null }, undefined],
  ])('with %j lacks %s', (fields, expected) => {
    expect(lacks(to, fields)).toBe(expected);
  });

  it('is judged without parsing a history of plain text', () => {
    const body = Body.of({ messages: toolTurn('a'), tools: [WEATHER] });
    const get = vi.spyOn(body, 'get');
    expect(lacks(to, body)).toBeUndefined();
    expect(get).not.toHaveBeenCalledWith('messages');
  });

  it('keeps the big integers and key order of schemas and arguments', () => {
    const schema = '{"type":"object","properties":{"2":{"maximum":12345678901234567891},"1":{"title":"],"}}}';
    const written = '{"2":98765432109876543211,"1":0}';
    const messages = JSON.stringify([user('Hi'), calling(call('a', written)), result('a')]);
    const tools = `[ ${JSON.stringify(WEATHER)} , {"type":"function","function":{"name":"b","parameters":${schema}}} ]`;
    const { text } = send(to, `{"messages":${messages},"tools":${tools}}`);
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
    expect(ask(to, fake, { messages }).text).toMatch(/Rain.*Fog.*Hail.*no result.*So\?/);
  });

  it('says which field is wrong', () => {
    expect(() => send(to, { messages: [user('Hi'), user([{ type: 'text', text: 5 }])] })).toThrow(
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
      lacks(to, fields);
      try {
        send(to, fields);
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

it('splits any JSON list into the text of its items', () => {
  const holds = (items, indent) => {
    const json = JSON.stringify(items, null, indent);
    expect(itemsOf(json).map((item) => JSON.parse(item))).toEqual(JSON.parse(json));
  };
  fc.assert(fc.property(fc.array(fc.jsonValue()), fc.nat(2), holds), RUNS);
});
