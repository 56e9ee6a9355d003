import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { flattenUnion } from '../../../../providers/dialects/common/schema.js';
import { messagesTarget } from '../../../../providers/dialects/messages/index.js';
import { EFFORTS, mediaIn, textPart, textTurn } from '../../../../src/core/index.js';
import { check, MODELS } from '../../fakes/anthropic-rules.js';
import { Refused } from '../../fakes/fake.js';
import {
  assistant,
  CITY,
  callPart,
  HAIKU,
  HI,
  jsonOf,
  MARK,
  OPUS,
  outbound,
  PDF,
  PNG,
  promptOf,
  read,
  result,
  resultTurn,
  text,
  thought,
  toolOf,
  translate,
  use,
  user,
  WEATHER,
  workAround,
} from './support.js';

const cache = MARK.cache_control;
const image = { kind: 'media', type: 'image/png', data: PNG };
const pdf = { kind: 'media', type: 'application/pdf', data: PDF, name: 'a.pdf' };
const loop = (...before) => [
  textTurn('user', 'Hi'),
  { role: 'assistant', parts: [...before, callPart('a')] },
  resultTurn('a'),
];
const signed = (dialect) => ({ kind: 'reasoning', text: 'Hm', signature: { dialect, value: 'signed Hm' } });
const lacks = (model, fields) => messagesTarget.translation.lacks(promptOf(fields), outbound(model).target);
const SUMMARIZED = { type: 'adaptive', display: 'summarized' };

describe('a translated request', () => {
  it('carries the system prompt, media, tools and settings', () => {
    const turns = [
      textTurn('system', 'Be brief'),
      { role: 'user', parts: [image, pdf, { ...textPart('Hi'), cache }] },
      ...loop().slice(1),
    ];
    const options = {
      toolChoice: 'required',
      parallelTools: false,
      stop: ['END'],
      temperature: 1.5,
      topP: 0.5,
      user: 'u1',
    };
    expect(translate(HAIKU, { turns, tools: [toolOf()], ...options }).json).toEqual({
      model: HAIKU,
      max_tokens: 64_000,
      system: [text('Be brief')],
      messages: [
        user(
          { type: 'image', source: { type: 'base64', media_type: 'image/png', data: PNG } },
          {
            type: 'document',
            source: { type: 'base64', media_type: 'application/pdf', data: PDF },
            title: 'a.pdf',
          },
          { ...text('Hi'), ...MARK },
        ),
        assistant(use('a')),
        user(result('a')),
      ],
      tools: [WEATHER],
      tool_choice: { type: 'any', disable_parallel_tool_use: true },
      stop_sequences: ['END'],
      temperature: 1,
      metadata: { user_id: 'u1' },
    });
  });

  it('has no sampling fields for a version of the API that refuses them', () => {
    const provider = { apiVersion: '2026-10-21' };
    expect(translate(HAIKU, { temperature: 0 }, { provider }).json).not.toHaveProperty('temperature');
  });

  it('takes a model of unknown name for one that may be Claude under an alias', () => {
    expect(translate('house', { temperature: 1.5 }).json.temperature).toBe(1);
    const thinks = translate('house', { temperature: 0.5, effort: 'low' }).json;
    expect([thinks.thinking.type, thinks.temperature]).toEqual(['enabled', undefined]);
    const turns = [textTurn('user', 'Hi'), textTurn('assistant', 'Well,')];
    expect(translate('house', { turns }).json.messages.at(-1).role).toBe('user');
  });

  it.each([
    ['claude-3-haiku-20240307', 4096],
    ['claude-3-5-haiku-latest', 8192],
    ['claude-opus-4-20250514', 32_000],
    ['claude-sonnet-4-20250514', 64_000],
    ['claude-sonnet-5', 128_000],
    ['qwen3', 8192],
  ])('to %s with no limit asks for %i tokens', (model, limit) => {
    expect(translate(model).json.max_tokens).toBe(limit);
  });

  it('lowers a limit of its own choosing to one that was learned', () => {
    const learned = { outputCap: 4096 };
    expect(translate(HAIKU, {}, { learned }).json.max_tokens).toBe(4096);
    expect(translate(HAIKU, { maxTokens: 9000 }, { learned }).json.max_tokens).toBe(9000);
  });

  it('keeps the last four cache marks', () => {
    const parts = [...'abcdef'].map((letter) => ({ ...textPart(letter), cache }));
    const blocks = translate(HAIKU, { turns: [{ role: 'user', parts }] }).json.messages[0].content;
    expect(blocks.filter((block) => block.cache_control).map((block) => block.text)).toEqual([...'cdef']);
  });

  it.each([
    [HAIKU, { effort: 'high', maxTokens: 4000 }, { type: 'enabled', budget_tokens: 2000 }, undefined],
    [
      HAIKU,
      { effort: 'high', thinkingBudget: 3000, maxTokens: 4000 },
      { type: 'enabled', budget_tokens: 3000 },
      undefined,
    ],
    [HAIKU, { effort: 'high', turns: loop() }, undefined, undefined],
    [HAIKU, { effort: 'low', turns: loop(signed('gemini')) }, undefined, undefined],
    [
      HAIKU,
      { effort: 'low', turns: loop(signed('messages')) },
      { type: 'enabled', budget_tokens: 2048 },
      undefined,
    ],
    ['claude-sonnet-4-6', { effort: 'xhigh' }, SUMMARIZED, 'high'],
    [OPUS, { effort: 'xhigh' }, SUMMARIZED, 'xhigh'],
    [OPUS, {}, SUMMARIZED, undefined],
    [OPUS, { effort: 'none' }, undefined, 'low'],
  ])('to %s with %j thinks as that model can', (model, fields, thinking, effort) => {
    const { json } = translate(model, fields);
    expect([json.thinking, json.output_config?.effort]).toEqual([thinking, effort]);
  });

  it('asks Claude to stream a tool input as it is written, unless a server refuses that', () => {
    const { body, json } = translate(HAIKU, { tools: [toolOf()] }, { stream: true });
    expect(json.tools[0].eager_input_streaming).toBe(true);
    const complaint = 'tools.0.custom.eager_input_streaming: Extra inputs are not permitted';
    expect(jsonOf(workAround(body, complaint)).tools).toEqual([WEATHER]);
  });

  it('leaves a later system message in place for a model that takes one', () => {
    const turns = [textTurn('system', 'First'), ...loop(), textTurn('system', 'Later')];
    const { system, messages } = translate(OPUS, { turns }).json;
    expect([system, messages.at(-1)]).toMatchObject([
      [text('First')],
      { role: 'system', content: [text('Later')] },
    ]);
    const older = translate(HAIKU, { turns }).json;
    expect([older.system, older.messages.at(-1).content.at(-1)]).toMatchObject([
      [text('First')],
      text('Later'),
    ]);
  });

  it('has stale thoughts dropped, not refused, by a model that binds them', () => {
    const { json, headers } = translate(OPUS, { turns: loop(textPart('So'), signed('messages')) });
    expect(json.messages[1].content).toEqual([thought('Hm'), text('So'), use('a')]);
    expect(json.thinking.block_binding).toEqual({ prefix_mismatch_behavior: 'drop_block' });
    expect(headers['anthropic-beta']).toMatch(/^thinking-binding/);
    expect(translate(OPUS, { turns: loop() }).headers).toBeUndefined();
  });

  it('keeps its effort when its thoughts are refused', () => {
    const { body } = translate(OPUS, { turns: loop(signed('messages')), effort: 'max' });
    const json = jsonOf(workAround(body, 'messages.1.content.0: Invalid `signature` in `thinking` block'));
    expect([json.messages[1].content, json.output_config, json.thinking.type]).toEqual([
      [use('a')],
      { effort: 'max' },
      'adaptive',
    ]);
  });

  it('has its schema closed, with the bounds put in words and the annotations left out', () => {
    const properties = {
      minimum: { type: 'integer', minimum: 1, default: null },
      name: { type: 'string', examples: ['a'] },
    };
    expect(
      translate(HAIKU, { format: { schema: { type: 'object', properties } } }).json.output_config.format
        .schema,
    ).toEqual({
      type: 'object',
      properties: {
        minimum: { type: 'integer', description: 'Must also satisfy: {"minimum":1}' },
        name: { type: 'string' },
      },
      additionalProperties: false,
    });
  });

  it('has tools without `strict` once Claude could not compile them', () => {
    const { body, json } = translate(HAIKU, { tools: [toolOf({ strict: true })] });
    expect(json.tools[0].strict).toBe(true);
    expect(jsonOf(workAround(body, 'Schema is too complex for compilation.')).tools[0]).not.toHaveProperty(
      'strict',
    );
  });

  it('keeps the big integers and key order of schemas and arguments, through a workaround too', () => {
    const schema = '{"type":"object","properties":{"2":{"maximum":12345678901234567891},"1":{"title":"],"}}}';
    const input = '{"2":98765432109876543211,"1":0}';
    const { tools } = read(`{"messages":[],"tools":[{"name":"b","input_schema":${schema}}]}`);
    const turns = [{ role: 'assistant', parts: [signed('messages'), callPart('a', input)] }];
    const sent = workAround(translate(OPUS, { turns, tools }).body, 'Invalid `signature`').bytes().toString();
    expect(sent).toContain(schema);
    expect(sent).toContain(input);
  });

  it('is made acceptable when calls or results were trimmed from it', () => {
    const said = (id, words) => resultTurn(id, [textPart(words)]);
    const calls = { role: 'assistant', parts: [callPart('a'), callPart('a'), callPart('b')] };
    const { json } = translate(HAIKU, {
      turns: [said('gone', 'Rain'), calls, said('a', 'Fog'), textTurn('user', 'So?'), said('a', 'Hail')],
    });
    check(json);
    expect(JSON.stringify(json)).toMatch(/Rain.*Fog.*Hail.*no result.*So\?/);
  });

  const node = { type: 'object', properties: { next: { $ref: '#/$defs/node' } } };
  const media = (fields) => ({ turns: [{ role: 'user', parts: [{ kind: 'media', ...fields }] }] });

  it.each([
    [OPUS, { toolChoice: 'required' }, 'a forced tool_choice'],
    [HAIKU, { stop: ['\n'] }, 'a stop sequence of white space'],
    [HAIKU, { tools: [toolOf({ name: 'a.b' })] }, 'a tool named "a.b"'],
    [HAIKU, { format: { schema: { type: 'object' } } }, 'a JSON schema with free-form objects'],
    [HAIKU, { format: { schema: { ...node, $defs: { node } } } }, 'a recursive JSON schema'],
    [HAIKU, { format: { schema: { type: 'array', items: { $ref: '#' } } } }, 'a recursive JSON schema'],
    [HAIKU, { format: { schema: { ...node, $defs: { node: CITY } } } }, undefined],
    ['claude-3-5-haiku', { format: { schema: { type: 'string' } } }, 'a JSON schema'],
    [HAIKU, media({ type: 'audio/wav', data: 'AA' }), 'a file of type "audio/wav"'],
    [HAIKU, media({ type: 'image/png', url: 'http://example.com/a.png' }), 'a link to "image/png"'],
  ])('to %s with %j lacks %s', (model, fields, expected) => {
    expect(lacks(model, fields)).toBe(expected);
  });
});

describe('a union at the top of a schema', () => {
  it('becomes one object that takes every branch', () => {
    const move = {
      properties: { kind: { const: 'move' }, to: { type: 'string' } },
      required: ['kind', 'to'],
    };
    const stop = { properties: { kind: { const: 'stop' } }, required: ['kind'] };
    expect(
      flattenUnion({
        oneOf: [{ $ref: '#/$defs/move' }, stop],
        allOf: [{ ...CITY, required: ['city'] }],
        $defs: { move },
      }),
    ).toEqual({
      type: 'object',
      description: `Must fit one of: ${JSON.stringify([move, stop])}`,
      properties: {
        ...CITY.properties,
        kind: { anyOf: [{ const: 'move' }, { const: 'stop' }] },
        to: { type: 'string' },
      },
      required: ['city', 'kind'],
      $defs: { move },
    });
  });

  it('may refer to itself', () => {
    expect(flattenUnion({ anyOf: [{ $ref: '#' }, { $ref: '#' }, CITY] }).type).toBe('object');
  });
});

describe.each(MODELS)('%s', (model) => {
  const some = (item) => fc.array(item, { maxLength: 3 });
  const words = fc.oneof(
    fc.constantFrom('', ' ', '\n', 'Hi '),
    fc.string({ unit: 'grapheme', maxLength: 12 }),
  );
  const texts = fc.record({
    kind: fc.constant('text'),
    text: words,
    cache: fc.constantFrom(undefined, cache),
  });
  const anything = some(fc.oneof(texts, fc.constantFrom(image, pdf)));
  const said = (role, parts) => parts.map((given) => [{ role, parts: given }]);
  const id = fc.oneof(fc.constantFrom('call_0', 'functions.weather:0', 'x'.repeat(80)), fc.string());
  const args = fc.oneof(fc.constantFrom('', '{}', '{"city": "Os', '[1]'), fc.json({ maxDepth: 1 }));
  const toolStep = fc.tuple(some(texts), some(fc.tuple(id, args, anything))).map(([parts, calls]) => [
    {
      role: 'assistant',
      parts: [signed('responses'), ...parts, ...calls.map(([given, json]) => callPart(given, json))],
    },
    ...calls.toReversed().map(([given, , output]) => resultTurn(given, output)),
  ]);
  const step = fc.oneof(
    said('system', some(texts)),
    said('user', anything),
    said('assistant', some(texts)),
    toolStep,
  );
  const schema = {
    type: 'object',
    properties: {
      n: { type: 'integer', minimum: 1 },
      kind: { oneOf: [{ const: 'a' }, { type: 'string', maxLength: 3 }] },
    },
  };
  const tools = [
    {},
    { input_schema: undefined },
    { input_schema: schema, strict: true },
    { input_schema: { anyOf: [CITY, schema] } },
  ];
  const prompts = fc.record(
    {
      turns: fc.array(step, { minLength: 1, maxLength: 8 }).map((steps) => steps.flat()),
      tools: fc.constantFrom(...tools.map((tool) => [toolOf(tool)])),
      toolChoice: fc.constantFrom('auto', 'none', 'required', { name: 'weather' }),
      parallelTools: fc.boolean(),
      format: fc.constantFrom({}, { schema }),
      effort: fc.constantFrom(...EFFORTS),
      maxTokens: fc.constantFrom(1, 1024, 1025, 4000, 60_000),
      temperature: fc.constantFrom(0, 0.7, 2),
      topP: fc.constant(0.9),
      stop: fc.constantFrom(['END'], []),
      cache: fc.constant(cache),
    },
    { requiredKeys: ['turns'] },
  );

  it('accepts any prompt, and gets every word and file of it', () => {
    const holds = (fields) => {
      fc.pre(!lacks(model, fields));
      const { json } = translate(model, fields);
      check(json);
      const sent = JSON.stringify(json);
      const parts = fields.turns.flatMap((turn) => turn.parts).flatMap((part) => part.parts ?? part);
      for (const part of parts.filter(({ kind }) => kind === 'text'))
        expect(sent).toContain(JSON.stringify(part.text.trim()).slice(1, -1));
      expect(sent.split('"base64"').length - 1).toBe(mediaIn(fields).length);
    };
    fc.assert(fc.property(prompts, holds), { seed: 5, numRuns: 250 });
  });
});

it.each([
  ['a call with no result', { messages: [HI, assistant(use('a')), HI] }],
  ['an empty text', { messages: [user(text(''))] }],
  ['a forged thought', { messages: [HI, assistant(thought('Hm'), text('So')), HI] }],
  [
    'thinking begun midway',
    {
      messages: [HI, assistant(use('a')), user(result('a'))],
      thinking: { type: 'enabled', budget_tokens: 1024 },
    },
  ],
])('the fake refuses %s', (_, fields) => {
  expect(() => check({ model: HAIKU, max_tokens: 4000, ...fields })).toThrow(Refused);
});
