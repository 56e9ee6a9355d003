import { describe, expect, test } from 'vitest';
import { HELLO, startChain } from '../../support/proxy.js';
import { goesOn } from '../../support/rest.js';
import { answers, beginStream, breaksAfter, chunk, DONE, inOrder, isDown } from '../../support/upstream.js';
import { callsTool, choiceFrom, strict } from './providers.js';

const tools = [{ type: 'function', function: { name: 'book', parameters: { required: ['city'] } } }];
const RIGHT = '{"city": "Bergen"}';

describe.each([false, true])('with stream: %s', (stream) => {
  async function served(...scripts) {
    const route = { repair_tool_calls: true };
    const { proxy, a } = await startChain({ a: strict(9999, inOrder(...scripts)) }, { route });
    const { message, finish_reason: finish } = await choiceFrom(proxy, { messages: HELLO, tools }, stream);
    const called = message.tool_calls?.map((call) => `${call.function.name} ${call.function.arguments}`);
    return { text: message.content, called, finish, calls: a.calls.length };
  }
  const booked = { called: [`book ${RIGHT}`], finish: 'tool_calls' };

  test('fenced arguments arrive mended, after the text', async () => {
    const reply = await served(callsTool('book', `\`\`\`\n${RIGHT}\n\`\`\``, { text: 'On it.' }));
    expect(reply).toEqual({ ...booked, text: 'On it.', calls: 1 });
  });

  test('a call in the text arrives as a call', async () => {
    const reply = await served(
      answers(`On it. <tool_call>{"name": "book", "arguments": ${RIGHT}}</tool_call>`),
    );
    expect(reply).toEqual({ ...booked, text: 'On it. ', calls: 1 });
  });

  test('the caller sees only the corrected call', async () => {
    const reply = await served(
      callsTool('book', '{"city": "Ber'),
      callsTool('book', '{}'),
      callsTool('book', RIGHT),
    );
    expect(reply).toMatchObject({ ...booked, calls: 3 });
  });

  test('a short remark that comes with both tries is said once', async () => {
    const text = 'On it.';
    const reply = await served(callsTool('book', '{}', { text }), callsTool('book', RIGHT, { text }));
    expect(reply).toEqual({ ...booked, text, calls: 2 });
  });

  test('a model that never learns is relayed after two more tries', async () => {
    expect(await served(callsTool('fly', '{}'))).toMatchObject({ called: ['fly {}'], calls: 3 });
  });

  test('a tag around an unknown tool stays text', async () => {
    const text = 'See <tool_call>{"name": "fly"}</tool_call> here.';
    expect(await served(answers(text))).toMatchObject({ text, finish: 'stop', calls: 1 });
  });
});

describe('in a stream', () => {
  const route = { repair_tool_calls: true, resume: true, continuation: 1 };
  const START = '<tool_call>{"name": "book", "arguments": {"city": ';
  const END = '"Bergen"}}</tool_call>';

  async function served(...scripts) {
    const { proxy, a } = await startChain({ a: inOrder(...scripts) }, { route });
    const { message } = await choiceFrom(proxy, { messages: HELLO, tools }, true);
    return { text: message.content, args: message.tool_calls?.[0].function.arguments, calls: a.calls };
  }

  test('a resume starts before a call that was half written into the text', async () => {
    const { text, args, calls } = await served(breaksAfter(`On it. ${START}`), goesOn(START + END));
    expect([text, args, calls[1].body.messages[1].content]).toEqual(['On it. ', RIGHT, 'On it. ']);
  });

  test('a call in held text is made afresh if its continuation breaks', async () => {
    const { args } = await served(
      answers(START, { finish: 'length' }),
      goesOn('"Os', breaksAfter),
      answers(START + END),
    );
    expect(args).toBe(RIGHT);
  });

  test.each([
    ['is made the same way again', callsTool('book', '{"city": "Ber')],
    ['finds no target', isDown],
  ])('a call that stops short and %s ends in an error', async (_name, again) => {
    const { proxy } = await startChain({ a: inOrder(callsTool('book', '{"city": "Ber'), again) }, { route });
    expect(await proxy.chat({ stream: true, tools })).toMatchObject({
      finish: undefined,
      error: { code: 'incomplete_tool_call' },
    });
  });

  test("a custom tool's input arrives whole", async () => {
    const call = { index: 0, id: 'call_1', type: 'custom' };
    const deltas = [
      { ...call, custom: { name: 'sql', input: 'SELECT' } },
      { index: 0, custom: { input: ' 1' } },
    ];
    const a = async (asked, response) => {
      await beginStream(asked, response);
      for (const delta of deltas) response.write(chunk(asked, { tool_calls: [delta] }));
      response.end(chunk(asked, {}, 'tool_calls') + DONE);
    };
    const { proxy } = await startChain({ a }, { route });
    const { events } = await proxy.chat({ stream: true, tools });
    expect(events.flatMap(({ choices }) => choices[0].delta.tool_calls ?? [])).toEqual(deltas);
  });
});
