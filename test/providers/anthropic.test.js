import { describe, expect, it } from 'vitest';
import { eventsOf, messageOf } from './fakes/anthropic.js';
import { lacks, remedy, result, send, target, toolTurn, user, WEATHER } from './outbound.js';
import {
  file,
  finishes,
  image,
  PDF,
  PNG,
  readers,
  schemaFormat,
  standard,
  translate,
  USAGE,
} from './replies.js';

const HAIKU = 'anthropic/claude-haiku-4-5';
const OPUS = 'anthropic/claude-opus-5-5';
const MARK = { cache_control: { type: 'ephemeral' } };

const text = (words) => ({ type: 'text', text: words });
const thought = (words) => ({ type: 'thinking', thinking: words, signature: `signed ${words}` });
const use = (id, input = {}) => ({ type: 'tool_use', id, name: 'weather', input });

describe('a request', () => {
  it('goes to /messages with the key and a pinned version', () => {
    expect(send(HAIKU)).toMatchObject({
      path: '/v1/messages',
      headers: { 'x-api-key': 'secret', 'anthropic-version': '2023-06-01' },
    });
    const { headers, json } = send(target(HAIKU, { apiVersion: '2026-10-21' }), { temperature: 0 });
    expect(headers['anthropic-version']).toBe('2026-10-21');
    expect(json).not.toHaveProperty('temperature');
  });

  it('takes a model of unknown name for one that may be Claude under an alias', () => {
    const alias = 'anthropic/house-model';
    expect(send(alias, { temperature: 1.5 }).json.temperature).toBe(1);
    const thinks = send(alias, { temperature: 0.5, reasoning_effort: 'low' }).json;
    expect([thinks.thinking.type, thinks.temperature]).toEqual(['enabled', undefined]);
    const messages = [user('Hi'), { role: 'assistant', content: 'Well,' }];
    expect(send(alias, { messages }).json.messages.at(-1).role).toBe('user');
  });

  it('carries the system prompt, media, tools and settings', () => {
    const content = [image(`data:image/jpeg;base64,${PNG}`), file(PDF, 'a.pdf'), { ...text('Hi'), ...MARK }];
    const messages = [{ role: 'developer', content: 'Be brief' }, user(content), ...toolTurn('a').slice(1)];
    const request = {
      messages,
      tools: [WEATHER],
      tool_choice: 'required',
      parallel_tool_calls: false,
      stop: 'END',
      temperature: 1.5,
      top_p: 0.5,
      user: 'u1',
    };
    expect(send(HAIKU, request).json).toEqual({
      model: 'claude-haiku-4-5',
      max_tokens: 64_000,
      system: [text('Be brief')],
      messages: [
        user([
          { type: 'image', source: { type: 'base64', media_type: 'image/png', data: PNG } },
          {
            type: 'document',
            source: { type: 'base64', media_type: 'application/pdf', data: PDF },
            title: 'a.pdf',
          },
          { ...text('Hi'), ...MARK },
        ]),
        { role: 'assistant', content: [use('a')] },
        user([{ type: 'tool_result', tool_use_id: 'a', content: 'Sunny' }]),
      ],
      tools: [{ name: 'weather', input_schema: WEATHER.function.parameters }],
      tool_choice: { type: 'any', disable_parallel_tool_use: true },
      stop_sequences: ['END'],
      temperature: 1,
      metadata: { user_id: 'u1' },
    });
  });

  it.each([
    ['claude-3-haiku-20240307', 4096],
    ['claude-3-5-haiku-latest', 8192],
    ['claude-opus-4-20250514', 32_000],
    ['claude-sonnet-4-20250514', 64_000],
    ['claude-sonnet-5', 128_000],
    ['qwen3', 8192],
  ])('to %s with no limit asks for %i tokens', (model, limit) => {
    expect(send(`anthropic/${model}`).json.max_tokens).toBe(limit);
  });

  it('keeps the last four cache marks', () => {
    const content = [...'abcdef'].map((letter) => ({ ...text(letter), prompt_cache_breakpoint: {} }));
    const blocks = send(HAIKU, { messages: [user(content)] }).json.messages[0].content;
    expect(blocks.filter((block) => block.cache_control).map((block) => block.text)).toEqual([...'cdef']);
  });

  it.each([
    [
      HAIKU,
      { reasoning_effort: 'high', max_tokens: 4000 },
      { type: 'enabled', budget_tokens: 2000 },
      undefined,
    ],
    [
      HAIKU,
      { thinking: { type: 'enabled', budget_tokens: 3000 }, max_tokens: 4000 },
      { type: 'enabled', budget_tokens: 3000 },
      undefined,
    ],
    [HAIKU, { reasoning_effort: 'high', messages: toolTurn('a') }, undefined, undefined],
    [OPUS, { reasoning_effort: 'xhigh' }, { type: 'adaptive', display: 'summarized' }, 'xhigh'],
    [OPUS, { reasoning_effort: 'none' }, undefined, 'low'],
  ])('to %s with %j thinks as that model can', (to, request, thinking, effort) => {
    const { json } = send(to, request);
    expect([json.thinking, json.output_config?.effort]).toEqual([thinking, effort]);
  });

  it('has its schema closed, with the bounds put in words', () => {
    const schema = { type: 'object', properties: { minimum: { type: 'integer', minimum: 1 } } };
    expect(send(HAIKU, { response_format: schemaFormat(schema) }).json.output_config.format.schema).toEqual({
      type: 'object',
      properties: { minimum: { type: 'integer', description: 'Must also satisfy: {"minimum":1}' } },
      additionalProperties: false,
    });
  });

  it.each([
    [OPUS, { tools: [WEATHER], tool_choice: 'required' }, 'a forced tool_choice'],
    [HAIKU, { stop: '\n' }, 'a stop sequence of white space'],
    [HAIKU, { response_format: schemaFormat({ type: 'object' }) }, 'a JSON schema with free-form objects'],
    ['anthropic/claude-3-5-haiku', { response_format: schemaFormat({ type: 'string' }) }, 'a JSON schema'],
    [
      HAIKU,
      { messages: [user([{ type: 'input_audio', input_audio: { data: 'AA', format: 'wav' } }])] },
      'a file of type "audio/wav"',
    ],
  ])('skips %s for %j', (to, request, expected) => {
    expect(lacks(to, request)).toBe(expected);
  });
});

describe.each(readers(eventsOf))('a reply, %s', (_, read) => {
  const reply = (message, request, options) => read(send(HAIKU, request, options).translator, message);

  it('gives text, thoughts, calls and usage', async () => {
    const completion = await reply(
      messageOf([thought('Hm'), text('Let me look.'), use('a', { city: 'Oslo' }), use('b')]),
    );
    expect(completion.usage).toMatchObject(USAGE);
    expect(completion.choices[0]).toMatchObject({
      finish_reason: 'tool_calls',
      message: {
        content: 'Let me look.',
        reasoning_content: 'Hm',
        tool_calls: [
          { id: 'a', type: 'function', function: { name: 'weather', arguments: '{"city":"Oslo"}' } },
          { id: 'b', type: 'function', function: { name: 'weather', arguments: '{}' } },
        ],
      },
    });
  });

  it.each([
    ['stop_sequence', 'stop'],
    ['max_tokens', 'length'],
    ['model_context_window_exceeded', 'length'],
    ['refusal', 'content_filter'],
  ])('that stops for %s finishes with %s', async (stop_reason, finish) => {
    expect((await reply({ ...messageOf([text('Hi')]), stop_reason })).choices[0].finish_reason).toBe(finish);
  });

  it.each(['schema_enforcement_failed', 'tool_use', null])(
    'with only text that stops for %s is an error',
    async (stop_reason) => {
      expect(await reply({ ...messageOf([text('Hi')]), stop_reason })).toHaveProperty(
        'error.type',
        'server_error',
      );
    },
  );

  const TURN = [
    thought('First'),
    text('Let me look.'),
    use('a'),
    { type: 'redacted_thinking', data: 'x' },
    use('b'),
  ];
  const next = (message) => ({
    reasoning_effort: 'low',
    messages: [user('Hi'), message, result('a'), result('b')],
  });

  it('has its thoughts put back in place, though the client dropped them', async () => {
    const sessionData = new Map();
    const { message } = (await reply(messageOf(TURN), {}, { sessionData })).choices[0];
    const { json } = send(HAIKU, next(standard(message)), { sessionData });
    expect(json.messages[1].content).toEqual(TURN);
    expect(json.thinking.type).toBe('enabled');
  });

  it('has its thoughts put back from the history, though the notes are gone', async () => {
    const { message } = (await reply(messageOf(TURN))).choices[0];
    expect(send(HAIKU, next(message)).json.messages[1].content.slice(0, 2)).toEqual([TURN[0], TURN[3]]);
  });

  it('has its thoughts left out once they were refused', async () => {
    const sessionData = new Map();
    const { message } = (await reply(messageOf(TURN), {}, { sessionData })).choices[0];
    const complaint = 'messages.1.content.0: Invalid `signature` in `thinking` block';
    const cured = remedy(OPUS, next(standard(message)), complaint);
    expect(send(OPUS, cured, { sessionData }).text).not.toContain('thinking');
    expect(remedy(OPUS, cured, complaint)).toBeUndefined();
  });

  const JSON_MODE = { response_format: { type: 'json_object' } };

  it('in JSON mode loses the fence and remarks around the object', async () => {
    const json = '{"a": ["}", "\\"{"], "b": {}}';
    const { choices } = await reply(
      messageOf([text(`Sure:\n\`\`\`json\n${json}\n\`\`\`\nDone.`)]),
      JSON_MODE,
    );
    expect(choices[0].message.content).toBe(json);
  });

  it.each(['No.', '{"a": 1', '{a: 1}', '[{"a": 1}]', '{"a": 1} or {"a": 2}'])(
    'in JSON mode is an error if it says %s',
    async (words) => {
      expect(await reply(messageOf([text(words)]), JSON_MODE)).toHaveProperty('error');
    },
  );
});

it('gives a stream no finish reason before message_stop', () => {
  const events = eventsOf(messageOf([text('Hi'), use('a')]));
  const { translator } = send(HAIKU);
  expect(finishes(translate(translator, events.slice(0, -1)))).toEqual([]);
  expect(finishes(translator.event(events.at(-1)))).toEqual(['tool_calls']);
});

it('passes on an error inside a 200', () => {
  const error = { type: 'overloaded_error', message: 'Overloaded' };
  expect(send(HAIKU).translator.event({ type: 'error', error })).toEqual([{ error }]);
  expect(send(HAIKU).translator.whole({ type: 'error', error })).toEqual({ error });
});

it("keeps a big integer in a whole reply's arguments, given the reply's text", () => {
  const json = JSON.stringify(messageOf([text('Hi'), use('a', { id: 0 })])).replace(
    '"id":0',
    '"id":12345678901234567891',
  );
  const { message } = send(HAIKU).translator.whole(JSON.parse(json), json).choices[0];
  expect(message.tool_calls[0].function.arguments).toBe('{"id":12345678901234567891}');
});

it('notes no part of thoughts that are too long to note whole', () => {
  const sessionData = new Map();
  send(HAIKU, {}, { sessionData }).translator.whole(
    messageOf([thought('Hm'), thought('x'.repeat(300_000)), use('a')]),
  );
  expect(sessionData.size).toBe(0);
});

it('lowers a limit of its own choosing to the one that an error names', () => {
  const failure = { reason: 'output_cap', outputCap: 4096 };
  expect(remedy(HAIKU, {}, 'too large', failure).maxTokens).toBe(4096);
  expect(remedy(HAIKU, { max_tokens: 9000 }, 'too large', failure)).toBeUndefined();
});

it('sends tools without `strict` once Claude could not compile them', () => {
  const request = { tools: [{ type: 'function', function: { ...WEATHER.function, strict: true } }] };
  expect(send(HAIKU, request).json.tools[0].strict).toBe(true);
  const cured = remedy(HAIKU, request, 'Schema is too complex for compilation.');
  expect(send(HAIKU, cured).json.tools).toEqual([
    { name: 'weather', input_schema: WEATHER.function.parameters },
  ]);
});
