// Each rescue for each caller's dialect, through its vendor's SDK. The targets speak chat.
import Anthropic from '@anthropic-ai/sdk';
import { GoogleGenAI } from '@google/genai';
import { describe, expect, test } from 'vitest';
import { startChain } from '../../support/proxy.js';
import { goesOn } from '../../support/rest.js';
import { answers, beginStream, breaksAfter, chunk, inOrder, refuses } from '../../support/upstream.js';
import { assistant, ledger, times, user } from './histories.js';
import { callsTool, strict } from './providers.js';

const SCHEMA = { type: 'object', properties: { city: { type: 'string' } }, required: ['city'] };
const OSLO = '{"city":"Oslo"}';
const QUESTION = user('Where to?');

const CALLERS = {
  chat: {
    tools: { tools: [{ type: 'function', function: { name: 'book', parameters: SCHEMA } }] },
    format: { response_format: { type: 'json_schema', json_schema: { name: 'trip', schema: SCHEMA } } },
    steps: (ids) => [
      {
        role: 'assistant',
        tool_calls: ids.map((id) => ({ id, type: 'function', function: { name: 'book', arguments: OSLO } })),
      },
      ...ids.map((id) => ({ role: 'tool', tool_call_id: id, content: ledger(id) })),
    ],
    async ask({ openai }, messages, fields, headers) {
      const stream = openai.chat.completions.stream({ model: 'chat', messages, ...fields }, { headers });
      const [{ message, finish_reason: finish }] = (await stream.finalChatCompletion()).choices;
      const calls = (message.tool_calls ?? []).map((call) => call.function.arguments);
      return { text: message.content ?? '', calls, isCut: finish === 'length' };
    },
  },
  responses: {
    tools: { tools: [{ type: 'function', name: 'book', parameters: SCHEMA }] },
    format: { text: { format: { type: 'json_schema', name: 'trip', schema: SCHEMA } } },
    steps: (ids) => [
      ...ids.map((id) => ({ type: 'function_call', call_id: id, name: 'book', arguments: OSLO })),
      ...ids.map((id) => ({ type: 'function_call_output', call_id: id, output: ledger(id) })),
    ],
    async ask({ openai }, input, fields, headers) {
      const { output, status } = await openai.responses
        .stream({ model: 'chat', input, ...fields }, { headers })
        .finalResponse();
      const text = output.flatMap((item) => item.content ?? []).map((part) => part.text);
      return {
        text: text.join('|'),
        calls: output.flatMap((item) => item.arguments ?? []),
        isCut: status === 'incomplete',
      };
    },
  },
  messages: {
    tools: { tools: [{ name: 'book', input_schema: SCHEMA }] },
    format: { output_config: { format: { type: 'json_schema', schema: SCHEMA } } },
    steps: (ids) => [
      assistant(ids.map((id) => ({ type: 'tool_use', id, name: 'book', input: { city: 'Oslo' } }))),
      user(ids.map((id) => ({ type: 'tool_result', tool_use_id: id, content: ledger(id) }))),
    ],
    async ask({ url }, messages, fields, headers) {
      const client = new Anthropic({ baseURL: url, apiKey: 'any', authToken: null, maxRetries: 0 });
      const stream = client.messages.stream(
        { model: 'chat', max_tokens: 500, messages, ...fields },
        { headers },
      );
      const { content, stop_reason: reason } = await stream.finalMessage();
      const calls = content.flatMap(({ input }) => (input ? JSON.stringify(input) : []));
      return {
        text: content.flatMap(({ text }) => text ?? []).join('|'),
        calls,
        isCut: reason === 'max_tokens',
      };
    },
  },
  gemini: {
    tools: { tools: [{ functionDeclarations: [{ name: 'book', parametersJsonSchema: SCHEMA }] }] },
    format: { responseMimeType: 'application/json', responseJsonSchema: SCHEMA },
    steps: (ids) => [
      {
        role: 'model',
        parts: ids.map((id) => ({ functionCall: { id, name: 'book', args: { city: 'Oslo' } } })),
      },
      {
        role: 'user',
        parts: ids.map((id) => ({
          functionResponse: { id, name: 'book', response: { output: ledger(id) } },
        })),
      },
    ],
    async ask({ url: baseUrl }, history, config, headers) {
      const { models } = new GoogleGenAI({
        apiKey: 'any',
        vertexai: false,
        httpOptions: { baseUrl, headers },
      });
      const contents = history.map(({ role, content: text, parts = [{ text }] }) => ({
        role: role === 'assistant' ? 'model' : role,
        parts,
      }));
      const candidates = [];
      for await (const chunk of await models.generateContentStream({ model: 'chat', contents, config }))
        candidates.push(...chunk.candidates);
      const parts = candidates.flatMap(({ content }) => content.parts);
      return {
        text: parts.map(({ text }) => text).join(''),
        calls: parts.flatMap(({ functionCall }) => (functionCall ? JSON.stringify(functionCall.args) : [])),
        isCut: candidates.at(-1).finishReason === 'MAX_TOKENS',
      };
    },
  },
};

const cut = (text) => answers(text, { finish: 'length' });
const lastWords = ({ body }) => body.messages.at(-1).content;

describe.each(Object.entries(CALLERS))('a %s caller', (dialect, { ask, tools, format, steps }) => {
  async function served(route, scripts, { history = [QUESTION], fields, headers, target } = {}) {
    const { proxy, a } = await startChain(
      { a: inOrder(...scripts) },
      { route, providers: { a: { endpoints: ['chat'] } }, targets: { a: target } },
    );
    const reply = await ask(proxy, history, fields, headers).catch((error) => ({ error: error.message }));
    return { ...reply, asked: a.calls };
  }
  const HALF = 'The harbour froze early, and the';

  test.each([
    ['resumed', { resume: true }, breaksAfter],
    ['continued', { continuation: 1 }, cut],
  ])('gets one text when it is %s, with the space at its seam', async (_name, route, stops) => {
    const reply = await served(route, [stops(HALF), goesOn(' ferries stayed.')]);
    expect(reply).toMatchObject({ text: `${HALF} ferries stayed.`, isCut: false });
  });

  test.each([
    ['is empty', answers('')],
    ['only repeats the quote', goesOn('')],
  ])('is told that the answer is not whole if the later part %s', async (_name, later) => {
    expect((await served({ resume: true }, [breaksAfter(HALF), later])).error).toMatch(/unproven_join/);
    expect(await served({ continuation: 2 }, [cut(HALF), later])).toMatchObject({ text: HALF, isCut: true });
  });

  test('is told of a cut after a sentence, since a full stop proves no ending', async () => {
    const text = `${HALF} ferries stayed.`;
    const reply = await served({ resume: true }, [breaksAfter(text), goesOn('')]);
    expect(reply.error).toMatch(/added nothing/);
  });

  test('has a resume that says nothing tried again', async () => {
    const reply = await served({ resume: true }, [breaksAfter(HALF), goesOn(''), goesOn(' end.')]);
    expect(reply).toMatchObject({ text: `${HALF} end.`, isCut: false });
  });

  test('has an answer continued that the window cut short, or marked if nothing can hold it', async () => {
    const overflows = answers(HALF, { finish: 'model_context_window_exceeded' });
    const tooLong = refuses(400, 'Too long.', { code: 'context_length_exceeded' });
    expect((await served({ continuation: 1 }, [overflows, goesOn(' end.')])).text).toBe(`${HALF} end.`);
    expect((await served({ continuation: 1 }, [overflows, tooLong])).text).toBe(HALF);
  });

  test('has a paused turn sent back with no words of ours', async () => {
    const reply = await served({ continuation: 1 }, [
      answers('I will look.', { finish: 'pause_turn' }),
      answers(' Oslo.'),
    ]);
    expect(reply).toMatchObject({ text: 'I will look. Oslo.', isCut: false });
    expect(reply.asked[1].body.messages[1]).toMatchObject(assistant('I will look.'));
  });

  test.each([
    ['its own', { fields: format }],
    ["a target's", { target: { params: dialect === 'gemini' ? CALLERS.chat.format : format } }],
  ])('has %s schema told in words, and checked', async (_name, options) => {
    const ending = (rest) =>
      served({ continuation: 1 }, [cut('{"note": "far away", "city":'), goesOn(rest)], options);
    const { text, asked } = await ending(' "Oslo"}');
    expect(JSON.parse(text)).toEqual({ note: 'far away', city: 'Oslo' });
    expect(asked.map(({ body }) => 'response_format' in body)).toEqual([true, false]);
    expect(lastWords(asked[1])).toContain(JSON.stringify(SCHEMA));
    expect((await ending(' 7}')).error).toContain('answer/city must be string');
  });

  const cutInCall = async (call, response) => {
    await beginStream(call, response, 'I will book it.');
    const half = { index: 0, id: 'half', type: 'function', function: { name: 'book', arguments: '{"ci' } };
    response.write(chunk(call, { tool_calls: [half] }), () => response.destroy());
  };

  test('gets a tool call that was cut once and whole, unless its arguments were streaming', async () => {
    const scripts = [cutInCall, goesOn('', (text) => callsTool('book', OSLO, { text }))];
    expect(await served({ resume: true }, scripts, { fields: tools })).toMatchObject({
      text: 'I will book it.',
      calls: [OSLO],
    });
    expect(await served({ resume: 'text' }, scripts, { fields: tools })).toMatchObject({
      error: expect.any(String),
      asked: { length: 1 },
    });
  });

  test('gets tool calls mended, lifted and made again', async () => {
    const repaired = (...scripts) =>
      served({ repair_tool_calls: true }, [strict(9999, inOrder(...scripts))], { fields: tools });
    expect((await repaired(callsTool('book', `Sure: ${OSLO}`))).calls).toEqual([OSLO]);
    expect(
      (await repaired(answers(`<tool_call>{"name":"book","arguments":${OSLO}}</tool_call>`))).calls,
    ).toEqual([OSLO]);
    const again = await repaired(callsTool('book', '{}'), callsTool('book', OSLO));
    expect([again.calls, lastWords(again.asked[1])]).toEqual([
      [OSLO],
      expect.stringContaining("property 'city'"),
    ]);
    expect((await repaired(callsTool('book', '{"city":"Os'))).error).toContain('stop short');
  });

  const history = [
    ...times(20, (n) => [
      user(`Book trip ${n}.`),
      ...steps([`a${n}`, `b${n}`]),
      assistant(`Trip ${n} is booked.`),
    ]).flat(),
    QUESTION,
  ];

  test.each(['extractive', 'summary'])(
    'has a long history compressed (%s), with its pins and no call parted from its result',
    async (compression) => {
      const headers = {
        'x-understudy-pin': `${history.findIndex((item) => JSON.stringify(item).includes('ledger b3 '))}`,
      };
      const { text, asked } = await served({ compression }, [strict(4000, answers('Yes.'))], {
        history,
        headers,
        fields: tools,
      });
      const { messages } = asked.at(-1).body;
      expect([text, messages.at(-1)]).toEqual(['Yes.', QUESTION]);
      expect(messages.map(({ tool_call_id: id }) => id)).toEqual(expect.arrayContaining(['a3', 'b3']));
      expect(asked.at(-1).text.includes('> summary: Yes.')).toBe(compression === 'summary');
    },
  );

  test('has the huge results of parallel calls clipped', async () => {
    const huge = JSON.parse(
      JSON.stringify(steps(['a', 'b'])).replaceAll('as expected.', 'as expected. '.repeat(99)),
    );
    const { text, asked } = await served({ compression: 'extractive' }, [strict(4000, answers('Yes.'))], {
      history: [QUESTION, ...huge],
      fields: tools,
    });
    expect([text, asked.at(-1).text.match(/characters omitted/g).length]).toEqual(['Yes.', 2]);
  });
});
