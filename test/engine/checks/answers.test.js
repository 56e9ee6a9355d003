// Bad answers that come with a 200, through the real loop.
import { describe, expect, test } from 'vitest';
import { MARKUPS } from '../../support/markups.js';
import { ok, sequence, simulate } from '../../support/simulation.js';
import { chunk, completion, DONE, sse, USAGE } from '../../support/upstream.js';

const LOOP = 'I will look at the file again. ';
const LEAK = MARKUPS[0][1];
const TOOLS = [{ type: 'function', function: { name: 'book', parameters: { type: 'object' } } }];
const TOOLS_IN = {
  chat: TOOLS,
  responses: [{ type: 'function', name: 'book', parameters: { type: 'object' } }],
  messages: [{ name: 'book', input_schema: { type: 'object' } }],
};
const CHAT_ONLY = { a: { endpoints: ['chat'] }, b: { endpoints: ['chat'] } };
const prose = (count) => Array.from({ length: count }, (_, at) => `Shelf ${at} holds some jars.`).join(' ');
const asking = (content) => ({ messages: [{ role: 'user', content }] });
const called = (args, name = 'book') => ({
  tool_calls: [{ index: 0, id: 'call_1', type: 'function', function: { name, arguments: args } }],
});
const more = (args, index = 0) => ({ tool_calls: [{ index, function: { arguments: args } }] });

/** Says a message whole, or streams its texts in pieces. */
const says =
  (message, finish = 'stop', usage = USAGE) =>
  (call) => {
    if (!call.body.stream) return { chunks: [JSON.stringify(completion(call, message, finish, usage))] };
    const deltas = Object.entries(message).flatMap(([field, value]) =>
      typeof value === 'string'
        ? value.match(/.{1,50}/gs).map((piece) => ({ [field]: piece }))
        : { [field]: value },
    );
    const ending = [chunk(call, {}, finish), sse({ choices: [], usage }), DONE];
    return { chunks: [...deltas.map((delta) => chunk(call, delta)), ...ending] };
  };
/** Streams these deltas, each with its finish reason. */
const streams =
  (...deltas) =>
  (call) => ({ chunks: [...deltas.map(([delta, finish]) => chunk(call, delta, finish)), DONE] });

const results = ({ attempts }) => attempts.map(({ result }) => result);
const eventsIn = ({ frames }) => frames.flatMap(({ events }) => events);
const textOf = (report) =>
  eventsIn(report)
    .map((event) =>
      event.kind === 'delta' ? event.text : event.kind === 'open' ? `<${event.part.kind}>` : '',
    )
    .join('');

const FAULTS = [
  ['a loop in the text', 'repetition', says({ content: LOOP.repeat(900) })],
  ['a loop in the reasoning', 'repetition', says({ reasoning_content: LOOP.repeat(300), content: 'Hi' })],
  ['a loop in arguments', 'repetition', says(called(`{"a":"${LOOP.repeat(900)}"}`), 'tool_calls')],
  ['a short loop at the token limit', 'repetition', says({ content: LOOP.repeat(30) }, 'length')],
  ['a loop that the server stopped', 'repetition', says({ content: 'So so' }, 'repetition')],
  ['thoughts alone', 'no_answer', says({ reasoning_content: 'Let me see', content: '\n\n' })],
  ['inline thoughts alone', 'no_answer', says({ content: '<think>Let me see</think>\n' })],
  ['a leaked call', 'leaked_tool_call', says({ content: `On it. ${LEAK}` })],
  ['a call leaked in thoughts', 'leaked_tool_call', says({ reasoning_content: `Book it.\n${LEAK}` })],
  ['arguments that are not JSON', 'malformed_tool_call', says(called("{city: 'A'}"), 'tool_calls')],
  ['two unlike objects', 'malformed_tool_call', says(called('{"a":1}{"b":2}'), 'tool_calls')],
];

describe.each(FAULTS)('%s', (_name, reason, reply) => {
  const route = { retry: { attempts: 1 } };

  test.each(Object.keys(TOOLS_IN))('moves a JSON request on, from %s', async (dialect) => {
    const sim = await simulate({ a: reply, b: ok }, { route, dialect, providers: CHAT_ONLY });
    expect(results(await sim.request({ tools: TOOLS_IN[dialect] }))).toEqual([reason, 'ok']);
  });

  test('ends a stream in an error, with no finish reason', async () => {
    const sim = await simulate({ a: reply }, { route });
    const report = await sim.request({ stream: true, tools: TOOLS });
    expect(report.refusal.code).toBe(reason);
    expect(String(report.sent)).not.toMatch(/"finish_reason":"/);
  });

  test('is never seen with resume: whole', async () => {
    const sim = await simulate({ a: reply, b: ok }, { route: { ...route, resume: 'whole' } });
    expect(textOf(await sim.request({ stream: true, tools: TOOLS }))).toBe('<text>Hi');
  });

  test('passes with check_answers: false', async () => {
    const sim = await simulate({ a: reply }, { route: { check_answers: false } });
    expect(results(await sim.request({ stream: true, tools: TOOLS }))).toEqual(['ok']);
  });
});

describe('a loop', () => {
  const loops = says({ content: `The plan has three steps.\n${LOOP.repeat(3000)}` }, 'length');

  test('is stopped, and is not shown to the model that carries on', async () => {
    const carriesOn = says({ content: 'The plan has three steps.\nFirst, look.' });
    const sim = await simulate({ a: loops, b: carriesOn }, { route: { resume: true, continuation: 2 } });
    const report = await sim.request({ stream: true });
    expect([results(report), sim.calls[0].aborted]).toEqual([['repetition', 'ok'], true]);
    expect(sim.calls[1].body.messages[1].content).toBe('The plan has three steps.\n');
    expect(textOf(report)).toMatch(/^.{16000,18000}First, look\.$/s);
    // The cache keeps only an answer that has a finish.
    expect(report.finish).toBeUndefined();
  });

  test('is not resumed where the answer must be JSON', async () => {
    const sim = await simulate({ a: loops, b: ok }, { route: { resume: true } });
    const report = await sim.request({ stream: true, response_format: { type: 'json_object' } });
    expect(report.refusal.code).toBe('repetition');
  });

  test('that was asked for passes, in a stream whose request has been released', async () => {
    const sim = await simulate({ a: says({ content: LOOP.repeat(900) }) });
    const report = await sim.request({ stream: true, ...asking(`Write this 900 times: ${LOOP}`) });
    expect(results(report)).toEqual(['ok']);
  });

  test('degrades a target that falls into one often', async () => {
    const sim = await simulate({ a: says({ content: LOOP.repeat(30) }, 'length'), b: ok });
    let report;
    for (let count = 0; count < 20; count++) {
      report = await sim.request(asking(`Question ${'abcdefghijklmnopqrst'[count]}`));
      await sim.pass(1000);
    }
    expect(report.fallbacks.map(({ reason }) => reason)).toEqual(['degraded']);
  });
});

describe('thoughts alone', () => {
  const thinks = says({ reasoning_content: 'Nothing to add.' });

  test.each([
    [false, undefined],
    [true, 'whole'],
    [true, true],
  ])('are delivered if every try is so (stream: %s, resume: %s)', async (stream, resume) => {
    const sim = await simulate({ a: thinks }, { route: { resume } });
    const report = await sim.request({ stream });
    expect([report.outcome, report.finish, sim.calls.length >= 3]).toEqual(['success', undefined, true]);
    expect(String(report.sent)).toMatch(/Nothing to add.*"finish_reason":"stop"/s);
  });

  test('are resumed', async () => {
    const sim = await simulate({ a: thinks, b: ok }, { route: { resume: true } });
    expect(textOf(await sim.request({ stream: true }))).toBe('<reasoning>Nothing to add.<text>Hi');
  });
});

describe('markup', () => {
  const leaks = says({ content: LEAK });

  test('that opens a stream moves it on, unseen', async () => {
    const sim = await simulate({ a: leaks, b: ok });
    expect(textOf(await sim.request({ stream: true, tools: TOOLS }))).toBe('<text>Hi');
  });

  test('passes if no tool may be called, or a real call came too', async () => {
    const both = says({ content: LEAK, ...called('{}') }, 'tool_calls');
    const sim = await simulate({ a: sequence(leaks, leaks, both) });
    for (const fields of [{}, { tools: TOOLS, tool_choice: 'none' }, { tools: TOOLS }])
      expect(results(await sim.request({ stream: true, ...fields }))).toEqual(['ok']);
  });

  test.each(['content', 'reasoning_content'])('in %s is lifted by repair_tool_calls', async (field) => {
    const sim = await simulate(
      { a: says({ [field]: `On it. ${LEAK}` }) },
      { route: { repair_tool_calls: true } },
    );
    expect(textOf(await sim.request({ stream: true, tools: TOOLS }))).toMatch(
      field === 'content' ? /^<text>On it. <tool-call>\{"city"/ : /<tool-call>\{"city"/,
    );
  });
});

describe('a tool call', () => {
  test('that has an empty `custom` beside its function is read as a function', async () => {
    const [call] = called('{"a":1}').tool_calls;
    const a = says({ tool_calls: [{ ...call, custom: { name: '', input: '' } }] }, 'tool_calls');
    const sim = await simulate({ a }, { dialect: 'messages', providers: CHAT_ONLY });
    expect(textOf(await sim.request({ tools: TOOLS_IN.messages }))).toBe('<tool-call>{"a":1}');
  });

  test('with a special token in its name moves a stream on, or is repaired', async () => {
    const a = says(called('{}', 'book<|channel|>commentary'), 'tool_calls');
    const plain = await simulate({ a, b: ok });
    expect(textOf(await plain.request({ stream: true, tools: TOOLS }))).toBe('<text>Hi');
    const repairing = await simulate({ a }, { route: { repair_tool_calls: true } });
    expect(String((await repairing.request({ tools: TOOLS })).sent)).toContain('"name":"book"');
  });

  test.each([
    [['{"a":1}', '{"a"', ':2}'], '<tool-call>{"a":1}<tool-call>{"a":2}'],
    [['{"a":"}"} {"a":2},{"a":3}'], '<tool-call>{"a":"}"}<tool-call>{"a":2}<tool-call>{"a":3}'],
    [['{"a":', '1}', '{"a":1}'], '<tool-call>{"a":1}'],
  ])('of the pieces %j becomes %s', async (pieces, wanted) => {
    const streamed = streams([called('')], ...pieces.map((piece) => [more(piece)]), [{}, 'tool_calls']);
    const sim = await simulate({ a: sequence(streamed, says(called(pieces.join('')), 'tool_calls')) });
    for (const stream of [true, false]) {
      const report = await sim.request({ stream, tools: TOOLS });
      const ids = new Set(String(report.sent).match(/"id":"call_\w+"/g));
      expect([textOf(report), ids.size]).toEqual([wanted, wanted.split('<').length - 1]);
    }
  });
});

describe('after an early finish reason', () => {
  const second = { tool_calls: [{ ...called('{"b":').tool_calls[0], index: 1, id: 'call_2' }] };

  test.each([
    [
      'arguments',
      [[called(''), 'tool_calls'], [more('{"a"'), 'tool_calls'], [more(':1}')]],
      '<tool-call>{"a":1}',
    ],
    ['the rest of arguments', [[called('{"a"'), 'tool_calls'], [more(':1}')]], '<tool-call>{"a":1}'],
    ['an answer', [[{ reasoning_content: 'Hm' }, 'stop'], [{ content: 'Hi' }]], '<reasoning>Hm<text>Hi'],
    [
      'interleaved calls',
      [[called(' ')], [second], [more('{"a":1}'), 'tool_calls'], [more('2}', 1)]],
      '<tool-call> {"a":1}<tool-call>{"b":2}',
    ],
  ])('nothing is dropped of %s', async (_name, deltas, wanted) => {
    for (const dialect of Object.keys(TOOLS_IN)) {
      const sim = await simulate({ a: streams(...deltas) }, { dialect, providers: CHAT_ONLY });
      const report = await sim.request({ stream: true, tools: TOOLS_IN[dialect] });
      expect([results(report), textOf(report)]).toEqual([['ok'], wanted]);
    }
  });

  test("the rest of Claude's open block is read", async () => {
    const delta = (text) => ({ type: 'content_block_delta', index: 0, delta: { type: 'text_delta', text } });
    const chunks = [
      { type: 'message_start', message: { content: [] } },
      { type: 'content_block_start', index: 0, content_block: { type: 'text', text: '' } },
      delta('One'),
      { type: 'message_delta', delta: { stop_reason: 'end_turn' } },
      delta(' two'),
      { type: 'message_stop' },
    ].map(sse);
    const sim = await simulate({ a: { chunks } }, { providers: { a: { type: 'anthropic' } } });
    expect(textOf(await sim.request({ stream: true }))).toBe('<text>One two');
  });

  test("Gemini's text is read to the end, and a cut in it is an error", async () => {
    const chunks = ['One', ' two'].map((text) =>
      sse({ candidates: [{ content: { parts: [{ text }] }, finishReason: 'STOP' }] }),
    );
    const a = sequence({ chunks }, { chunks, reset: true });
    const sim = await simulate({ a }, { providers: { a: { type: 'gemini' } } });
    expect(textOf(await sim.request({ stream: true })).replaceAll('<text>', '')).toBe('One two');
    expect((await sim.request({ stream: true })).refusal.code).toBe('connection');
  });
});

test('<think> becomes reasoning in a translation, and other tags stay text', async () => {
  const a = sequence(
    says({ content: '<think>Hm</think>\nHi' }),
    says({ content: '<thinking>Hm</thinking>Hi' }),
  );
  const sim = await simulate({ a }, { dialect: 'responses', providers: CHAT_ONLY });
  expect(textOf(await sim.request({ stream: true }))).toBe('<reasoning>Hm<text>Hi');
  expect(textOf(await sim.request({ stream: true }))).toBe('<text><thinking>Hm</thinking>Hi');
});

test('<think> from a model that is known not to reason stays text', async () => {
  const targets = { a: { model: 'gpt-4.1' } };
  const a = says({ content: '<think>Hm</think>Hi' });
  const sim = await simulate({ a }, { dialect: 'responses', providers: CHAT_ONLY, targets });
  expect(textOf(await sim.request({ stream: true }))).toBe('<text><think>Hm</think>Hi');
});

describe('a prompt that the server cut', () => {
  const LONG = asking(prose(3000));
  const reads = (prompt_tokens, details) =>
    says({ content: 'What shelves?' }, 'stop', { prompt_tokens, completion_tokens: 3, ...details });

  test('is an overflow, and the next is not sent there for an hour', async () => {
    const sim = await simulate({ a: reads(2051), b: ok });
    expect(results(await sim.request(LONG))).toEqual(['context_overflow', 'ok']);
    await sim.request(asking(prose(2000)));
    expect(sim.callsOn('a')).toBe(1);
    await sim.request(asking('Hello'));
    await sim.pass(3_600_001);
    await sim.request(LONG);
    expect(sim.callsOn('a')).toBe(3);
  });

  test.each([true, false])(
    'ends a stream with resume: %s, and the next is refused at once',
    async (resume) => {
      const sim = await simulate({ a: reads(2051) }, { route: { resume } });
      const first = await sim.request({ ...LONG, stream: true });
      expect([first.refusal.code, /"finish_reason":"/.test(first.sent)]).toEqual(['context_overflow', false]);
      const second = await sim.request({ ...LONG, stream: true });
      expect([second.refusal.code, results(second)]).toEqual(['context_length_exceeded', []]);
    },
  );

  const image = {
    type: 'image_url',
    image_url: { url: `data:image/png;base64,${'iVBORw0K'.repeat(99_000)}` },
  };
  const thought = { role: 'assistant', content: 'Yes', reasoning_content: prose(3000) };

  test.each([
    [
      'cached tokens are counted apart',
      LONG,
      reads(2051, { prompt_tokens_details: { cached_tokens: 20_000 } }),
    ],
    ['the count is a placeholder', LONG, reads(10)],
    ['the bytes are an image', asking([{ type: 'text', text: prose(250) }, image]), reads(2051)],
    ['the bytes are old thoughts', { messages: [thought, ...asking('Go on').messages] }, reads(2051)],
    ['the caller asked for the cut', { ...LONG, transforms: ['middle-out'] }, reads(2051)],
  ])('is not suspected when %s', async (_name, fields, a) => {
    const sim = await simulate({ a });
    expect(results(await sim.request({ ...fields, stream: true }))).toEqual(['ok']);
  });
});
