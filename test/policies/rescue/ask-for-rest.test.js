import { describe, expect, test } from 'vitest';
import { HELLO, startChain } from '../../support/proxy.js';
import { goesOn } from '../../support/rest.js';
import {
  answers,
  beginStream,
  breaksAfter,
  chunk,
  completion,
  DONE,
  inOrder,
  isDown,
  refuses,
  sendJson,
  USAGE,
} from '../../support/upstream.js';

const cut = (text) => answers(text, { finish: 'length' });
const counts = (script) => (call, response) => goesOn(`part ${call.number}, `, script)(call, response);
const stream = { stream: true };
const asJson = { response_format: { type: 'json_object' } };

function expectOneAnswer(reply, text, finish = 'stop') {
  expect(reply).toMatchObject({ text, finish, error: undefined });
  expect(new Set(reply.events.map(({ id }) => id)).size).toBe(1);
  if (reply.events.length > 1) expect(reply.raw.split('[DONE]')).toHaveLength(2);
}

describe.each([[{}], [{ stream: true, stream_options: { include_usage: true } }]])(
  'continuation with %j',
  (mode) => {
    const route = { continuation: 2, retry: false };

    test('gives one answer, with its usage summed', async () => {
      const { proxy, a } = await startChain(
        {
          a: inOrder(cut('It was a dark and stormy '), goesOn('night; the ', cut), goesOn('the end')),
        },
        { route },
      );
      const reply = await proxy.chat(mode);
      expectOneAnswer(reply, 'It was a dark and stormy night; the the end');
      expect(reply.events.flatMap(({ usage }) => usage?.total_tokens ?? [])).toEqual([60]);
      expect(a.calls[2].body.messages).toEqual([
        ...HELLO,
        { role: 'assistant', content: 'It was a dark and stormy night; the ' },
        { role: 'user', content: expect.stringContaining('was cut off') },
      ]);
    });

    test("stops at its budget, and at the caller's own limit", async () => {
      const { proxy, a } = await startChain({ a: counts(cut) }, { route });
      expectOneAnswer(await proxy.chat(mode), 'part 1, part 2, part 3, ', 'length');
      expectOneAnswer(await proxy.chat({ ...mode, max_completion_tokens: 12 }), 'part 4, part 5, ', 'length');
      // Four tokens are left, and the quote takes a few more.
      expect(a.calls.at(-1).body.max_completion_tokens).toBeOneOf([6, 7, 8]);
    });

    test('that finds no target leaves the answer marked as cut', async () => {
      const { proxy } = await startChain({ a: inOrder(cut('so far'), isDown) }, { route });
      expectOneAnswer(await proxy.chat(mode), 'so far', 'length');
    });

    test('of JSON must parse', async () => {
      const { proxy, a } = await startChain(
        { a: inOrder(cut('{"a":'), goesOn('1}'), cut('{"a":'), goesOn('{"b":1}}}')) },
        { route },
      );
      expectOneAnswer(await proxy.chat({ ...mode, ...asJson }), '{"a":1}');
      expect(a.calls[1].body.response_format).toBeUndefined();
      expect(await proxy.chat({ ...mode, ...asJson })).toMatchObject({
        finish: undefined,
        error: { code: 'invalid_stitched_json' },
      });
    });

    test.each([['\ud83c'], ['\ufffd'], ['\ufffd\ufffd']])(
      'leaves no trace of %j at the cut',
      async (half) => {
        const { proxy } = await startChain({ a: inOrder(cut(`Hi ${half}`), goesOn('🌍')) }, { route });
        expectOneAnswer(await proxy.chat(mode), 'Hi 🌍');
      },
    );

    test('keeps a short first part when the next is all thoughts', async () => {
      const usage = { ...USAGE, completion_tokens_details: { reasoning_tokens: 8 } };
      const a = inOrder(cut('Well, '), answers('', { finish: 'length', usage }));
      const { proxy } = await startChain({ a, b: answers('yes.') }, { route });
      expectOneAnswer(await proxy.chat(mode), 'Well, ', 'length');
    });

    test("leaves a later leg's thoughts out of the answer", async () => {
      const { proxy } = await startChain(
        {
          a: inOrder(
            cut('The first half, '),
            goesOn('the second.', (text) => answers(`<think>Where was I?</think> ${text}`)),
          ),
        },
        { route },
      );
      expectOneAnswer(await proxy.chat(mode), 'The first half, the second.');
    });
  },
);

describe('continuation', () => {
  const route = { continuation: 2 };

  test("takes a small limit for the caller's own when a stream reports no usage", async () => {
    const { proxy } = await startChain({ a: cut('more ') }, { route });
    expectOneAnswer(await proxy.chat({ ...stream, max_tokens: 5 }), 'more ', 'length');
  });

  test('leaves the answer marked as cut if the model declines to go on', async () => {
    const declines = (call, response) => sendJson(response, 200, completion(call, { refusal: 'No.' }));
    const { proxy } = await startChain({ a: inOrder(cut('Step one, '), declines) }, { route });
    expectOneAnswer(await proxy.chat(), 'Step one, ', 'length');
  });

  test('gives one finish reason where the provider repeats its own', async () => {
    const endsTwice = async (call, response) => {
      await beginStream(call, response, 'one two');
      response.end(chunk(call, {}, 'stop').repeat(2) + DONE);
    };
    const { proxy } = await startChain({ a: inOrder(cut('one '), endsTwice) }, { route });
    expect((await proxy.chat(stream)).raw.match(/"stop"/g)).toHaveLength(1);
  });
});

describe('a model that spent its budget thinking', () => {
  const route = { continuation: 2 };
  const thoughts = 'Let me think. '.repeat(20);
  const inField = (call, response) =>
    sendJson(response, 200, completion(call, { content: '', reasoning: thoughts }, 'length'));

  test.each([[cut(`<think>${thoughts}`)], [inField]])('gives way to the next target', async (a) => {
    const { proxy } = await startChain({ a, b: answers('Done.') }, { route });
    expect(await proxy.chat()).toMatchObject({
      text: 'Done.',
      headers: { 'x-understudy-failures': 'thinking_exhausted' },
    });
  });

  test('is relayed as it is when there is no other, or in a stream', async () => {
    const { proxy, a } = await startChain({ a: cut(`<think>${thoughts}`) }, { route });
    for (const mode of [{}, stream]) expectOneAnswer(await proxy.chat(mode), `<think>${thoughts}`, 'length');
    expect(a.calls).toHaveLength(2);
  });
});

describe('resume', () => {
  const route = { resume: true };
  const thenDrops = (make) => async (call, response) => {
    await beginStream(call, response);
    response.write(make(call), () => response.destroy());
  };

  test('finishes on the next target, and the SDK assembles one message', async () => {
    const { proxy } = await startChain(
      { a: breaksAfter('One two three four five '), b: answers('One two three four five six.') },
      { route },
    );
    const reply = await proxy.openai.chat.completions
      .stream({ model: 'chat', messages: HELLO })
      .finalChatCompletion();
    expect(reply).toMatchObject({
      id: 'a-model-1',
      choices: [{ finish_reason: 'stop', message: { content: 'One two three four five six.' } }],
    });
    expect(proxy.logs.at(-1)).toMatchObject({ outcome: 'success', rescues: ['resume'] });
  });

  test('stays live across the seam', async () => {
    const { proxy } = await startChain(
      {
        a: breaksAfter('The first part is here, '),
        b: (call, response) => beginStream(call, response, 'The first part is here, going on'),
      },
      { route },
    );
    let text = '';
    for await (const { choices } of await proxy.openai.chat.completions.create({
      model: 'chat',
      messages: HELLO,
      stream: true,
    })) {
      text += choices[0].delta.content;
      if (text.endsWith('going on')) break;
    }
    expect(text).toBe('The first part is here, going on');
  });

  test.each([
    ['an event', (call) => chunk(call, { content: 'Hi ' }) + chunk(call, { content: 'lost' }).slice(0, -30)],
    [
      'a UTF-8 character',
      (call) =>
        Buffer.from(`${chunk(call, { content: 'Hi ' })}data: {"choices":[{"delta":{"content":"🌍`).subarray(
          0,
          -2,
        ),
    ],
    ['a surrogate pair', (call) => chunk(call, { content: 'H' }) + chunk(call, { content: 'i \ud83c' })],
  ])('leaves no trace of %s cut in half', async (_name, make) => {
    const { proxy, b } = await startChain({ a: thenDrops(make), b: goesOn('🌍') }, { route });
    expectOneAnswer(await proxy.chat(stream), 'Hi 🌍');
    expect(b.calls[0].body.messages[1].content).toBe('Hi ');
  });

  test('asks the question again if only thoughts had come', async () => {
    const { proxy, b } = await startChain(
      { a: thenDrops((call) => chunk(call, { reasoning_content: 'Hm.' })), b: answers('Yes.') },
      { route },
    );
    expectOneAnswer(await proxy.chat(stream), 'Yes.');
    expect(b.calls[0].body.messages).toEqual(HELLO);
  });

  test.each([
    ['just answers', 'Yes.'],
    ['thinks again', '<think>So.</think>Yes.'],
  ])('closes inline thoughts that were cut, when the next model %s', async (_name, rest) => {
    const { proxy } = await startChain({ a: breaksAfter('<think>Hm, '), b: answers(rest) }, { route });
    expectOneAnswer(await proxy.chat(stream), '<think>Hm, </think>Yes.');
  });

  test('gives up after three', async () => {
    const { proxy, a } = await startChain({ a: counts(breaksAfter) }, { route });
    expect(await proxy.chat(stream)).toMatchObject({
      text: expect.stringMatching(/^part 1, part 2, ?part 3, ?part 4,$/),
      error: { code: 'connection' },
    });
    expect(a.calls).toHaveLength(4);
  });

  test('ends in an error if no target takes it', async () => {
    const { proxy } = await startChain(
      { a: inOrder(breaksAfter('half '), refuses(404, 'No such model.')) },
      { route },
    );
    expect(await proxy.chat(stream)).toMatchObject({
      text: 'half ',
      finish: undefined,
      error: { code: 'model_not_found' },
    });
  });

  const tools = [{ type: 'function', function: { name: 'f' } }];
  const halfCall = thenDrops((call) =>
    chunk(call, { tool_calls: [{ index: 0, id: 'half', function: { name: 'f', arguments: '{"a' } }] }),
  );

  test.each([
    ['inside a legacy call', thenDrops((call) => chunk(call, { function_call: { name: 'f' } })), {}],
    [
      'inside audio',
      thenDrops((call) => chunk(call, { audio: { data: 'AA' } })),
      { audio: { voice: 'ash' } },
    ],
    ['with n over 1', breaksAfter('half '), { n: 2 }],
  ])('never happens %s', async (_name, a, body) => {
    const { proxy, b } = await startChain({ a, b: answers('rest') }, { route });
    expect((await proxy.chat({ ...stream, ...body })).error).toBeDefined();
    expect(b.calls).toHaveLength(0);
  });

  test('of text alone never happens inside a tool call', async () => {
    const { proxy, b } = await startChain({ a: halfCall, b: answers('rest') }, { route: { resume: 'text' } });
    expect((await proxy.chat({ ...stream, tools })).error).toBeDefined();
    expect(b.calls).toHaveLength(0);
  });

  test('is not needed where the half call was being held for repair', async () => {
    const { proxy } = await startChain(
      { a: halfCall, b: answers('No tool.') },
      { route: { repair_tool_calls: true, retry: false } },
    );
    const reply = await proxy.chat({ ...stream, tools });
    expectOneAnswer(reply, 'No tool.');
    expect(reply.raw).not.toContain('a-model');
  });
});

describe('reasoning: field', () => {
  const route = { reasoning: 'field' };
  const thoughtsOf = ({ events }) =>
    events.map(({ choices: [choice] }) => (choice.delta ?? choice.message).reasoning_content ?? '').join('');

  test('moves inline thoughts, also when a tag is split across chunks', async () => {
    const pieces = ['<th', 'ink>Why', ' not?</', 'think', '>\n\nYes', ' <'];
    const a = (call, response) =>
      beginStream(call, response) &&
      response.end(
        pieces.map((content) => chunk(call, { content })).join('') + chunk(call, {}, 'stop') + DONE,
      );
    const reply = await (await startChain({ a }, { route })).proxy.chat(stream);
    expect([thoughtsOf(reply), reply.text]).toEqual(['Why not?', 'Yes <']);
  });

  test.each([
    [{ content: '<think>Hm.</think>Yes.' }],
    [{ content: 'Yes.', reasoning: 'Hm.' }],
    [{ content: 'Yes.', reasoning: 'Hm.', reasoning_content: 'Hm.' }],
    [{ content: 'Yes.', reasoning_details: [{ type: 'reasoning.text', text: 'Hm.' }] }],
    [
      {
        content: [
          { type: 'thinking', thinking: [{ type: 'text', text: 'Hm.' }] },
          { type: 'text', text: 'Yes.' },
        ],
      },
    ],
  ])('gathers the thoughts of %j', async (message) => {
    const { proxy } = await startChain(
      { a: (call, response) => sendJson(response, 200, completion(call, message)) },
      { route },
    );
    const reply = await proxy.chat();
    expect([thoughtsOf(reply), reply.text, reply.raw.includes('"reasoning"')]).toEqual([
      'Hm.',
      'Yes.',
      false,
    ]);
  });
});
