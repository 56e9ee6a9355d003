import { describe, expect, test } from 'vitest';
import { HELLO, startChain } from '../support/proxy.js';
import { answers, inOrder } from '../support/upstream.js';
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

  test('a model that never learns is relayed after two more tries', async () => {
    expect(await served(callsTool('fly', '{}'))).toMatchObject({ called: ['fly {}'], calls: 3 });
  });

  test('a tag around an unknown tool stays text', async () => {
    const text = 'See <tool_call>{"name": "fly"}</tool_call> here.';
    expect(await served(answers(text))).toMatchObject({ text, finish: 'stop', calls: 1 });
  });
});
