// Gemini callers, through the whole proxy.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { GoogleGenAI } from '@google/genai';
import { describe, expect, test } from 'vitest';
import { replay } from '../../../../src/cli/replay.js';
import { eventually, scratchFolder } from '../../../support/process.js';
import { readBody, readReply, startChain, startProxy } from '../../../support/proxy.js';
import {
  answers,
  breaksAfter,
  completion,
  inOrder,
  isDown,
  refuses,
  sendJson,
  sse,
  startUpstream,
  throttles,
} from '../../../support/upstream.js';
import { eventsOf, responseOf } from '../../fakes/gemini.js';
import { FLASH, OLD, PNG, STAND_IN } from './support.js';

const CHAT = { endpoints: ['chat'] };
const GEMINI = { type: 'gemini' };
const KEY = 'client-key-0123456789';
const said = (role, ...parts) => ({ role, parts });
const HI = { contents: [said('user', { text: 'Hi' })] };
const TOOLS = [{ functionDeclarations: [{ name: 'book' }] }];

const sdkOf = ({ url }, apiVersion = 'v1beta') =>
  new GoogleGenAI({ apiKey: KEY, vertexai: false, httpOptions: { baseUrl: url, apiVersion } });
const post = (proxy, body, method = 'generateContent', init = {}) =>
  proxy.post(`/v1beta/models/chat:${method}`, body, init);
const ask = async (...request) => readReply(await post(...request));
const STREAM = 'streamGenerateContent?alt=sse';

async function textOf(stream) {
  let text = '';
  for await (const chunk of await stream) text += chunk.text ?? '';
  return text;
}

const onChat = (script, settings) => startChain({ a: script }, { providers: { a: CHAT }, ...settings });
const onGemini = (script, { provider = GEMINI, target, ...settings } = {}) =>
  startChain(
    { a: script },
    { providers: { a: provider }, targets: { a: { model: FLASH, ...target } }, ...settings },
  );

const streams = (response, events) =>
  response.writeHead(200, { 'content-type': 'text/event-stream' }).end(events.map(sse).join(''));
const geminiSays =
  (...parts) =>
  ({ path }, response) =>
    path.includes('alt=sse')
      ? streams(response, eventsOf(responseOf(parts)))
      : sendJson(response, 200, responseOf(parts));

describe('paths and keys', () => {
  test.each([
    ['v1beta', 'chat'],
    ['v1', 'team/coder:7b'],
  ])('under /%s, the route %s answers, streams, counts and is listed', async (version, model) => {
    const { url } = await startUpstream(answers('Hello there.'));
    const proxy = await startProxy({
      providers: { a: { type: 'openai', base_url: url, keys: 'sk-a', ...CHAT } },
      routes: { [model]: { targets: [{ provider: 'a', model: 'm', context_window: 9000 }] } },
      clients: { app: { key: KEY } },
    });
    const { models } = sdkOf(proxy, version);
    const request = { model, contents: 'Hi' };
    expect(await models.generateContent(request)).toMatchObject({
      candidates: [{ content: said('model', { text: 'Hello there.' }), finishReason: 'STOP' }],
      usageMetadata: { promptTokenCount: 12, candidatesTokenCount: 8, totalTokenCount: 20 },
    });
    expect(await textOf(models.generateContentStream(request))).toBe('Hello there.');
    expect((await models.countTokens(request)).totalTokens).toBeGreaterThan(0);
    const listed = { name: `models/${model}`, inputTokenLimit: 9000 };
    expect((await models.list()).page).toMatchObject([listed]);
    expect(await models.get({ model })).toMatchObject(listed);
    await expect(models.generateContent({ ...request, model: 'lost' })).rejects.toThrow(/NOT_FOUND/);
  });

  test('a key in the query is taken, and is not logged, recorded or sent on', async () => {
    const path = join(scratchFolder(), 'requests.jsonl');
    const top = { clients: { app: { key: KEY } }, recorder: path };
    const { proxy, a } = await onGemini(geminiSays({ text: 'Hello.' }), { top });
    expect((await ask(proxy, HI, `${STREAM}&key=${KEY}`)).status).toBe(200);
    expect((await ask(proxy, {}, `generateContent?key=${KEY}`)).error.status).toBe('INVALID_ARGUMENT');
    expect((await ask(proxy, HI, `embedContent?key=${KEY}`)).error.status).toBe('NOT_FOUND');
    expect((await ask(proxy, HI, `generateContent?key=${KEY}x`)).error.status).toBe('UNAUTHENTICATED');
    const record = await eventually(() => JSON.parse(readFileSync(path, 'utf8')));
    expect(record).toMatchObject({
      endpoint: 'gemini',
      model: 'chat',
      stream: true,
      answer: { text: 'Hello.' },
    });
    expect(JSON.stringify([proxy.logs, record, a.calls[0].path, a.calls[0].headers])).not.toContain(KEY);

    await replay(path, { id: record.id, url: proxy.url, key: KEY, route: 'chat', json: true });
    expect(a.calls[1]).toMatchObject({ path: a.calls[0].path, text: a.calls[0].text });
  });

  test.each([
    ['relayed', () => onGemini(geminiSays({ text: 'Hello.' }), { route: { cache: { ttl: '1m' } } })],
    ['translated', () => onChat(answers('Hello.'), { route: { cache: { ttl: '1m' } } })],
  ])('a %s stream without alt=sse is a JSON list, which the cache keeps apart', async (_, start) => {
    const { proxy } = await start();
    const reply = { candidates: [{ content: { parts: [{ text: 'Hello.' }] }, finishReason: 'STOP' }] };
    expect(await (await post(proxy, HI, 'streamGenerateContent')).json()).toMatchObject([reply]);
    expect(await (await post(proxy, HI)).json()).toMatchObject(reply);
  });

  test('the cache tells models apart by their paths', async () => {
    const { url } = await startUpstream((call, response) => answers(call.body.model)(call, response));
    const proxy = await startProxy({
      providers: { a: { type: 'openai', base_url: url, keys: 'sk-a', ...CHAT } },
      routes: { '*': { targets: ['a/*'], cache: { ttl: '1m' } } },
    });
    const seen = [];
    for (const model of ['one', 'two', 'one']) {
      const { text, sdkHttpResponse } = await sdkOf(proxy).models.generateContent({ model, contents: 'Hi' });
      seen.push(`${text} ${sdkHttpResponse.headers['x-understudy-cache']}`);
    }
    expect(seen).toEqual(['one miss', 'two miss', 'one hit']);
  });
});

describe('a Gemini target', () => {
  const TEXT = '{ "contents": {"parts": {"text": "Hi"}}, "generation_config": {"seed": 1.0}, "novelty": 1 }';

  test.each([
    [GEMINI, `/v1/models/${FLASH}:${STREAM}`],
    [{ type: 'vertex', project: 'p' }, `/publishers/google/models/${FLASH}:${STREAM}`],
  ])('%j gets the bytes as they came, and so does its caller', async (provider, path) => {
    const events = eventsOf(
      responseOf([{ text: 'A cat:' }, { inlineData: { mimeType: 'image/png', data: PNG } }]),
    );
    const { proxy, a } = await onGemini((_, response) => streams(response, events), { provider });
    expect((await ask(proxy, TEXT, STREAM)).raw).toBe(events.map(sse).join(''));
    expect(a.calls).toMatchObject([{ text: TEXT, path: expect.stringContaining(path) }]);
  });

  test('counts a whole request, in which only the model changes', async () => {
    const { proxy, a } = await onGemini((_, response) => sendJson(response, 200, { totalTokens: 7 }));
    const { events } = await ask(
      proxy,
      { generateContentRequest: { model: 'models/chat', ...HI } },
      'countTokens',
    );
    expect([events, a.calls[0].path]).toEqual([[{ totalTokens: 7 }], `/v1/models/${FLASH}:countTokens`]);
    expect(a.calls[0].body).toEqual({ generateContentRequest: { model: `models/${FLASH}`, ...HI } });
  });

  test('that takes no thinking level gets a budget', async () => {
    const { proxy, a } = await onGemini(geminiSays({ text: 'Hi' }), { target: { model: OLD } });
    await ask(proxy, {
      ...HI,
      generationConfig: { thinkingConfig: { thinkingLevel: 'LOW', includeThoughts: true } },
    });
    expect(a.calls[0].body.generationConfig.thinkingConfig).toEqual({
      thinkingBudget: 1024,
      includeThoughts: true,
    });
  });

  test('whose stream ends while a second candidate is unfinished has broken off', async () => {
    const candidate = (index, finishReason) => ({
      index,
      content: said('model', { text: 'Hi' }),
      finishReason,
    });
    const events = [[candidate(0), candidate(1)], [candidate(0, 'STOP')], [candidate(1, 'STOP')]].map(
      (candidates) => ({ candidates }),
    );
    const script = inOrder(
      ...[3, 2].map((count) => (_, response) => streams(response, events.slice(0, count))),
    );
    const { proxy } = await onGemini(script);
    const request = { ...HI, generationConfig: { candidateCount: 2 } };
    expect(await ask(proxy, request, STREAM)).toMatchObject({
      raw: events.map(sse).join(''),
      wasAborted: false,
    });
    expect(await ask(proxy, request, STREAM)).toMatchObject({ error: { code: 502 }, wasAborted: true });
  });
});

describe('a translation', () => {
  test("takes snake_case, Google's schemas and URL-safe base64, and pairs calls that have no ids", async () => {
    const { proxy, a } = await onChat(answers('Hi'));
    const call = (name, city) => ({ function_call: { name, args: { city } } });
    const result = (name, output) => ({ function_response: { name, response: { output } } });
    const properties = {
      seat_kind: { type: 'STRING', format: 'enum', enum: ['aisle'], nullable: true },
      days: { type: 'ARRAY', min_items: '1', items: { type: 'INTEGER', enum: ['1', '2'] } },
    };
    const { headers } = await ask(proxy, {
      system_instruction: { parts: { text: 'Be brief.' } },
      contents: [
        said('user', { inline_data: { mime_type: 'image/png', data: 'iVBORw0KGgo-_w==' } }),
        ...['I', ' ', 'will.'].map((text) => said('model', { text })),
        said('model', call('book', 'Oslo'), call('look', 'Lima'), call('book', 'Pune')),
        said('user', result('look', 'Sunny'), result('book', 'Booked'), result('book', 'Full')),
      ],
      tools: {
        function_declarations: [{ name: 'book', parameters: { type: 'OBJECT', properties } }],
        google_search: {},
      },
      tool_config: { function_calling_config: { mode: 'ANY', allowed_function_names: ['book'] } },
      generation_config: { max_output_tokens: 99, thinking_config: { thinking_level: 'low' }, novelty: 1 },
      safety_settings: [{}],
    });
    const { messages, tools, ...rest } = a.calls[0].body;
    const [system, user, assistant, ...results] = messages;
    expect([system.content, user.content[0].image_url.url, assistant.content]).toEqual([
      'Be brief.',
      'data:image/png;base64,iVBORw0KGgo+/w==',
      'I will.',
    ]);
    const resultOf = ({ id }) => results.find(({ tool_call_id }) => tool_call_id === id).content;
    expect(assistant.tool_calls.map(resultOf)).toEqual(['Booked', 'Sunny', 'Full']);
    expect(tools[0].function.parameters.properties).toEqual({
      seat_kind: { type: ['string', 'null'], enum: ['aisle', null] },
      days: { type: 'array', minItems: 1, items: { type: 'integer', enum: [1, 2] } },
    });
    expect(rest).toMatchObject({ reasoning_effort: 'low', tool_choice: { function: { name: 'book' } } });
    expect(rest.max_tokens ?? rest.max_completion_tokens).toBe(99);
    expect(headers['x-understudy-left-out']).toBe('safetySettings,googleSearch,novelty');
  });

  test.each([
    [{ tools: [{ googleSearch: {} }] }, 'googleSearch'],
    [{ cached_content: 'cachedContents/1' }, 'cachedContent'],
    [{ generationConfig: { candidateCount: 2 } }, 'candidateCount'],
    [{ generationConfig: { responseModalities: ['TEXT', 'IMAGE'] } }, 'other than text'],
    [{ generationConfig: { responseMimeType: 'text/x.enum' } }, 'text/x.enum'],
    [{ contents: [said('user', { fileData: { fileUri: 'gs://b/a.png' } })] }, 'Google holds'],
  ])('is not made of %j', async (fields, lack) => {
    const { proxy, a } = await onChat(answers('Hi'));
    const { status, error } = await ask(proxy, { ...HI, ...fields });
    expect([status, error.message, a.calls]).toEqual([400, expect.stringContaining(lack), []]);
  });

  const calls = (text, finish, message) => (call, response) => {
    const tool_calls = [{ id: 'call_1', type: 'function', function: { name: 'book', arguments: text } }];
    sendJson(response, 200, completion(call, { tool_calls, ...message }, finish));
  };

  test("carries a model's reasoning in its call, for that model and not for Gemini", async () => {
    const { proxy, a, b } = await startChain(
      {
        a: inOrder(calls('{}', 'tool_calls', { reasoning: 'Look first.' }), answers('Done.'), isDown),
        b: geminiSays({ text: 'Done.' }),
      },
      { providers: { a: CHAT, b: GEMINI }, targets: { b: { model: FLASH } } },
    );
    const { content } = (await ask(proxy, { ...HI, tools: TOOLS })).events[0].candidates[0];
    expect(content.parts).toEqual([
      {
        functionCall: { id: 'call_1', name: 'book', args: {} },
        thoughtSignature: expect.stringMatching(/^[a-z\d+/]+=*$/i),
      },
    ]);
    const result = said('user', { functionResponse: { id: 'call_1', name: 'book', response: {} } });
    const next = { contents: [...HI.contents, content, result], tools: TOOLS };
    await ask(proxy, next);
    await ask(proxy, next);
    expect(a.calls[1].body.messages[1].reasoning).toBe('Look first.');
    expect(b.calls[0].body.contents[1].parts[0].thoughtSignature).toBe(STAND_IN);
  });

  test.each(['', '{"ci'])('gives no call whose arguments the token limit cut at %j', async (text) => {
    const { proxy } = await onChat(calls(text, 'length'));
    const { events } = await ask(proxy, { ...HI, tools: TOOLS });
    expect(events[0].candidates).toMatchObject([
      { content: { parts: [{ text: '' }] }, finishReason: 'MAX_TOKENS' },
    ]);
  });
});

describe('settings', () => {
  const target = {
    params: { top_p: 0.5, reasoning_effort: 'max' },
    default_params: { temperature: 0.1, seed: 7 },
    max_output_tokens: 50,
    system_prompt: 'Be kind.',
  };
  const request = { ...HI, generation_config: { temperature: 0.9, top_p: 1, max_output_tokens: 99 } };

  test("of a Gemini target's are written into generationConfig", async () => {
    const { proxy, a } = await onGemini(geminiSays({ text: 'Hi' }), { target });
    await ask(proxy, request);
    expect(a.calls[0].body).toEqual({
      ...HI,
      systemInstruction: { parts: [{ text: 'Be kind.' }] },
      generationConfig: {
        temperature: 0.9,
        topP: 0.5,
        seed: 7,
        maxOutputTokens: 50,
        thinkingConfig: { thinkingLevel: 'HIGH' },
      },
    });
  });

  test("of a chat target's reach it in chat's names", async () => {
    const { proxy, a } = await onChat(answers('Hi'), { targets: { a: target } });
    await ask(proxy, request);
    expect(a.calls[0].body).toMatchObject({ temperature: 0.9, top_p: 0.5, seed: 7, reasoning_effort: 'max' });
  });

  test.each([
    ['max_tokens is too large: 900. This model supports at most 300 completion tokens.', /tokens":300/],
    ["Unsupported parameter: 'temperature' is not supported with this model.", /^(?!.*temperature)/],
  ])('are repaired after "%s"', async (message, mended) => {
    const { proxy, a } = await onChat(inOrder(refuses(400, message), answers('Hi')));
    const { headers } = await ask(proxy, {
      ...HI,
      generationConfig: { maxOutputTokens: 900, temperature: 1 },
    });
    expect([headers['x-understudy-rescues'], a.calls[1].text]).toEqual([
      'repair_params',
      expect.stringMatching(mended),
    ]);
  });
});

describe('an error', () => {
  test("has Google's shape, the wait where Gemini CLI reads it, and Google's words for an overflow", async () => {
    const overflows = refuses(400, "This model's maximum context length is 64 tokens. You sent 99 tokens.");
    const { proxy } = await onChat(inOrder(overflows, throttles(600)), { route: { retry: false } });
    expect((await ask(proxy, HI)).error).toMatchObject({
      code: 400,
      status: 'INVALID_ARGUMENT',
      message: expect.stringMatching(/^The input token count.* exceeds the maximum number of tokens allowed/),
    });
    const { error } = await ask(proxy, { contents: [said('user', { text: 'Again' })] });
    expect([error.status, error.details[1].retryDelay]).toEqual([
      'RESOURCE_EXHAUSTED',
      expect.stringMatching(/^\d{3}s$/),
    ]);
  });

  test('that Google gave passes as it is', async () => {
    const error = {
      code: 400,
      message: 'Bad stop sequence.',
      status: 'INVALID_ARGUMENT',
      details: [{ field: 'x' }],
    };
    const { proxy } = await onGemini((_, response) => sendJson(response, 400, { error }));
    expect((await ask(proxy, HI)).error).toEqual(error);
  });

  test("in a stream makes Google's SDK throw, after heartbeats that it skips", async () => {
    const late = (call, response) => sleep(150).then(() => breaksAfter('Half an')(call, response));
    const { proxy } = await onChat(late, { route: { heartbeat: '30ms' } });
    const stream = sdkOf(proxy).models.generateContentStream({ model: 'chat', contents: 'Hi' });
    await expect(textOf(stream)).rejects.toThrow(/answer is incomplete/);

    const headers = { 'x-goog-api-client': 'google-genai-sdk/1.30.0 gl-node/v24.1.0' };
    const { raw, wasAborted } = await readBody(await post(proxy, HI, STREAM, { headers }));
    expect([raw, wasAborted]).toEqual([expect.stringMatching(/^\n+(?:data: .*\n+)+\{"error":.*\}$/), true]);
  });
});

describe('the features', () => {
  test('a guard rewrites the texts before a Gemini target gets them', async () => {
    const guard = await startUpstream(({ body }, response) =>
      sendJson(response, 200, { action: 'GUARDRAIL_INTERVENED', texts: body.texts.map(() => 'Masked') }),
    );
    const { proxy, a } = await onGemini(geminiSays({ text: 'Hello.' }), {
      route: { guard: { url: guard.url } },
    });
    await ask(proxy, HI, STREAM);
    expect(guard.calls[0].body).toMatchObject({ model: 'chat', texts: ['Hi'] });
    expect(a.calls[0].body).toEqual({ contents: [said('user', { text: 'Masked' })] });
  });

  test('a budget counts what a relayed stream used', async () => {
    const clients = { app: { key: KEY, budget: { usd: 1, per: 'day' } } };
    const { proxy, a } = await onGemini(geminiSays({ text: 'Hello.' }), {
      target: { price: { input: 0, output: 100_000 } },
      top: { clients, ledger: join(scratchFolder(), 'usage.db') },
    });
    const request = [proxy, { ...HI, generationConfig: { maxOutputTokens: 1 } }, `${STREAM}&key=${KEY}`];
    expect((await ask(...request)).status).toBe(200);
    expect([(await ask(...request)).error.message, a.calls.length]).toEqual([
      expect.stringContaining('budget'),
      1,
    ]);
  });

  test('a request that is passed through loses the key in its query', async () => {
    const { proxy, a } = await onChat((_, response) => sendJson(response, 200, {}), {
      top: { passthrough: 'a' },
    });
    await fetch(`${proxy.url}/v1/files?key=${KEY}&limit=1`);
    expect(a.calls[0].path).toBe('/v1/files?limit=1');
  });
});
