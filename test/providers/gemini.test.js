import { describe, expect, it } from 'vitest';
import { eventsOf, responseOf } from './fakes/gemini.js';
import { call, calling, lacks, remedy, result, send, target, toolTurn, user, WEATHER } from './outbound.js';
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

const FLASH = 'gemini/gemini-3.6-flash';
const OLD = 'gemini/gemini-2.5-flash';
const STAND_IN = 'skip_thought_signature_validator';

const asks = (city, thoughtSignature) => ({
  functionCall: { name: 'weather', args: { city } },
  thoughtSignature,
});

describe('a request', () => {
  it.each([
    ['gemini/models/a', {}, '', '/v1/models/a:generateContent'],
    ['gemini/a', { stream: true }, '', '/v1/models/a:streamGenerateContent?alt=sse'],
    ['gemini/a', { stream: true }, '?b=1', '/v1/models/a:streamGenerateContent?b=1&alt=sse'],
    ['gemini/../files?x#', {}, '', '/v1/models/..%2Ffiles%3Fx%23:generateContent'],
  ])('to %s with %j and the query "%s" goes to %s', (to, request, query, path) => {
    expect(send(target(to, { query }), request)).toMatchObject({
      path,
      headers: { 'x-goog-api-key': 'secret' },
    });
  });

  it('for embeddings goes to the compatible API as it is', () => {
    const { path, headers, text, translator } = send('gemini/e', '{"model":"a", "input":"b"}', {
      endpoint: 'embeddings',
    });
    expect([path, headers, text, translator]).toEqual([
      '/v1/openai/embeddings',
      { authorization: 'Bearer secret' },
      '{"model":"e", "input":"b"}',
      undefined,
    ]);
  });

  it('carries the system prompt, media, tools and settings', () => {
    const content = [image('https://example.com/a.webp?s=1'), file(`data:application/pdf;base64,${PDF}`)];
    const messages = [
      { role: 'system', content: 'Be brief' },
      user(content),
      calling(call('a'), call('b')),
      result('b', 'B'),
      result('a', 'A'),
    ];
    const tool_choice = { type: 'function', function: { name: 'weather' } };
    expect(
      send(FLASH, {
        messages,
        tools: [WEATHER],
        tool_choice,
        stop: ['END'],
        max_tokens: 9,
        temperature: 0,
        presence_penalty: 1,
      }).json,
    ).toEqual({
      systemInstruction: { parts: [{ text: 'Be brief' }] },
      contents: [
        {
          role: 'user',
          parts: [
            { fileData: { mimeType: 'image/webp', fileUri: 'https://example.com/a.webp?s=1' } },
            { inlineData: { mimeType: 'application/pdf', data: PDF } },
          ],
        },
        {
          role: 'model',
          parts: [
            { functionCall: { id: 'a', name: 'weather', args: {} }, thoughtSignature: STAND_IN },
            { functionCall: { id: 'b', name: 'weather', args: {} } },
          ],
        },
        {
          role: 'user',
          parts: [
            { functionResponse: { id: 'a', name: 'weather', response: { output: 'A' } } },
            { functionResponse: { id: 'b', name: 'weather', response: { output: 'B' } } },
          ],
        },
      ],
      tools: [
        { functionDeclarations: [{ name: 'weather', parametersJsonSchema: WEATHER.function.parameters }] },
      ],
      toolConfig: { functionCallingConfig: { mode: 'ANY', allowedFunctionNames: ['weather'] } },
      generationConfig: { maxOutputTokens: 9, stopSequences: ['END'], temperature: 0 },
    });
  });

  it('offers only the allowed tools', () => {
    const other = { type: 'function', function: { name: 'other' } };
    const tool_choice = { type: 'allowed_tools', allowed_tools: { mode: 'required', tools: [other] } };
    expect(send(FLASH, { tools: [WEATHER, other], tool_choice }).json).toMatchObject({
      tools: [{ functionDeclarations: [{ name: 'other' }] }],
      toolConfig: { functionCallingConfig: { mode: 'ANY' } },
    });
  });

  it('has const turned into enum, but not a property of that name', () => {
    const response_format = schemaFormat({ type: 'object', properties: { const: { const: 'a' } } });
    expect(send(FLASH, { response_format }).json.generationConfig).toEqual({
      responseMimeType: 'application/json',
      responseJsonSchema: { type: 'object', properties: { const: { enum: ['a'] } } },
    });
  });

  it.each([
    [FLASH, 'medium', { includeThoughts: true, thinkingLevel: 'MEDIUM' }],
    ['gemini/gemini-3-pro-preview', 'none', { thinkingLevel: 'LOW' }],
    [OLD, 'none', { thinkingBudget: 0 }],
    ['gemini/gemini-2.0-flash', 'high', undefined],
  ])('to %s with effort %s thinks as that model can', (to, reasoning_effort, expected) => {
    expect(send(to, { reasoning_effort }).json.generationConfig.thinkingConfig).toEqual(expected);
  });

  it('to Gemma has its system prompt in the first turn', () => {
    const { json } = send('gemini/gemma-3-27b-it', {
      messages: [{ role: 'system', content: 'A' }, user('B')],
    });
    expect(json).toEqual({
      contents: [{ role: 'user', parts: [{ text: 'A' }, { text: 'B' }] }],
      generationConfig: {},
    });
  });

  it("has a tool's image inside its response from Gemini 3 on, and after it before", () => {
    const messages = toolTurn('a').with(2, result('a', [image(`data:image/png;base64,${PNG}`)]));
    const media = { inlineData: { mimeType: 'image/png', data: PNG } };
    expect(send(FLASH, { messages }).json.contents[2].parts[0].functionResponse.parts).toEqual([media]);
    expect(send(OLD, { messages }).json.contents[2].parts[1]).toEqual(media);
  });

  it.each([
    [OLD, { tools: [WEATHER], response_format: { type: 'json_object' } }, 'JSON output together with tools'],
    [FLASH, { tools: [WEATHER], response_format: { type: 'json_object' } }, undefined],
    [FLASH, { stop: [...'abcdef'] }, 'over 5 stop sequences'],
    [FLASH, { tools: [{ type: 'function', function: { name: '3d' } }] }, 'a tool named "3d"'],
    ['gemini/gemma-3-27b-it', { tools: [WEATHER] }, 'tools'],
  ])('to %s with %j lacks %s', (to, request, expected) => {
    expect(lacks(to, request)).toBe(expected);
  });
});

describe.each(readers(eventsOf))('a reply, %s', (_, read) => {
  const reply = (response, request, options) => read(send(FLASH, request, options).translator, response);
  const PARALLEL = [asks('Oslo', 'signed'), asks('Oslo')];

  it('gives text, thoughts, calls and usage', async () => {
    const completion = await reply(
      responseOf([{ text: 'Hm', thought: true }, { text: 'Let me look.' }, ...PARALLEL]),
    );
    const asked = { type: 'function', function: { name: 'weather', arguments: '{"city":"Oslo"}' } };
    expect(completion.usage).toMatchObject(USAGE);
    expect(completion.choices[0]).toMatchObject({
      finish_reason: 'tool_calls',
      message: {
        content: 'Let me look.',
        reasoning_content: 'Hm',
        tool_calls: [{ ...asked, extra_content: { google: { thought_signature: 'signed' } } }, asked],
      },
    });
  });

  it('gives each call a short id of its own', async () => {
    const replies = [await reply(responseOf(PARALLEL)), await reply(responseOf(PARALLEL))];
    const ids = replies.flatMap(({ choices }) => choices[0].message.tool_calls.map(({ id }) => id));
    expect(new Set(ids).size).toBe(4);
    for (const id of ids) expect(id).toMatch(/^\w{1,40}$/);
  });

  it('gives only the first call when parallel calls are off', async () => {
    const { choices } = await reply(responseOf(PARALLEL), { parallel_tool_calls: false });
    expect(choices[0].message.tool_calls).toHaveLength(1);
  });

  it.each([
    ['MAX_TOKENS', 'length'],
    ['SAFETY', 'content_filter'],
  ])('that stops for %s finishes with %s', async (reason, finish) => {
    expect((await reply(responseOf(PARALLEL, 'm', reason))).choices[0].finish_reason).toBe(finish);
  });

  it.each(['MALFORMED_FUNCTION_CALL', 'MISSING_THOUGHT_SIGNATURE', 'OTHER'])(
    'that stops for %s is an error',
    async (reason) => {
      expect((await reply(responseOf([{ text: 'Hi' }], 'm', reason))).error.message).toContain(reason);
    },
  );

  it('has its signature put back from the notes or the history, until it is refused', async () => {
    const sessionData = new Map();
    const { message } = (await reply(responseOf(PARALLEL), {}, { sessionData })).choices[0];
    const next = (kept) => ({ messages: [user('Hi'), kept, ...kept.tool_calls.map(({ id }) => result(id))] });
    const signatures = (request, options) =>
      send(FLASH, request, options).json.contents[1].parts.map((part) => part.thoughtSignature);
    expect(signatures(next(standard(message)), { sessionData })).toEqual(['signed', undefined]);
    expect(signatures(next(message))).toEqual(['signed', undefined]);

    const cured = remedy(FLASH, next(standard(message)), 'Corrupted thought signature.');
    expect(signatures(cured, { sessionData })).toEqual([STAND_IN, undefined]);
    expect(remedy(FLASH, cured, 'Corrupted thought signature.')).toBeUndefined();
  });
});

it('gives no finish reason unless Gemini gave one', () => {
  const events = eventsOf(responseOf([{ text: 'Hi' }, asks('Oslo')])).slice(0, -1);
  expect(finishes(translate(send(FLASH).translator, events))).toEqual([]);
  expect(send(FLASH).translator.whole(events[0])).toHaveProperty('error');
});

it('tells a blocked prompt as filtered content', () => {
  const chunks = send(FLASH).translator.event({ promptFeedback: { blockReason: 'SAFETY' } });
  expect(chunks[0].choices).toEqual([
    { index: 0, delta: { role: 'assistant' }, finish_reason: 'content_filter' },
  ]);
});

it('passes on an error inside a 200', () => {
  const error = { code: 503, message: 'The model is overloaded.', status: 'UNAVAILABLE' };
  expect(send(FLASH).translator.event({ error })).toEqual([{ error }]);
  expect(send(FLASH).translator.whole([{ error }])).toEqual({ error });
});
