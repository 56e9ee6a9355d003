import { nextId, pieces } from '../../providers/fakes/fake.js';
import { openai as fake } from '../../providers/fakes/openai.js';
import { USAGE } from '../../support/upstream.js';
import { textIn } from './text.js';

export const chat = {
  ...fake,
  provider: { type: 'openai', endpoints: ['chat'] },
  model: 'gpt-4.1',
  overflow:
    "This model's maximum context length is 128000 tokens. However, your messages resulted in 131072 tokens. " +
    'Please reduce the length of the messages.',
  check: fake.answer,
  read: ({ tools = [], messages }) => ({
    tools: tools.map((tool) => tool.function.name),
    turns: messages.map(({ role, content }) => ({ role, text: textIn(content) })),
  }),
  write({ text, calls }, { model }) {
    const tool_calls = calls.map(({ name, args }) => ({
      id: nextId('call_'),
      type: 'function',
      function: { name, arguments: JSON.stringify(args) },
    }));
    const message = { role: 'assistant', content: text || null, ...(calls[0] && { tool_calls }) };
    const choices = [{ index: 0, message, finish_reason: calls[0] ? 'tool_calls' : 'stop' }];
    return { id: nextId('chatcmpl-'), object: 'chat.completion', created: 1, model, choices, usage: USAGE };
  },
  eventsOf({ choices: [{ message, finish_reason }], usage, ...head }) {
    const chunk = (delta, finish_reason = null) => ({
      ...head,
      object: 'chat.completion.chunk',
      choices: [{ index: 0, delta, finish_reason }],
    });
    const calls = (message.tool_calls ?? []).flatMap((call, index) => [
      { index, ...call, function: { ...call.function, arguments: '' } },
      ...pieces(call.function.arguments).map((piece) => ({ index, function: { arguments: piece } })),
    ]);
    return [
      chunk({ role: 'assistant', content: '' }),
      ...pieces(message.content ?? '').map((content) => chunk({ content })),
      ...calls.map((call) => chunk({ tool_calls: [call] })),
      { ...chunk({}, finish_reason), usage },
    ];
  },
  carries: {
    text: ({ choices }) => choices[0].delta.content,
    call: ({ choices }) => choices[0].delta.tool_calls?.[0].function.arguments,
  },
};
