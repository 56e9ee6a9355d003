import { eventsOf, anthropic as fake, messageOf } from '../../providers/fakes/anthropic.js';
import { blocksOf, signatureOf, thinks } from '../../providers/fakes/anthropic-rules.js';
import { nextId } from '../../providers/fakes/fake.js';
import { textIn } from './text.js';

export const anthropic = {
  ...fake,
  provider: { type: 'anthropic' },
  model: 'claude-sonnet-4-6',
  overflow: 'prompt is too long: 204716 tokens > 200000 maximum',
  overflowOf: (tokens, window) => `prompt is too long: ${tokens} tokens > ${window} maximum`,
  check: (request) => fake.answer({ ...request, path: request.path.replace('?beta=true', '') }),
  read: ({ tools = [], messages }) => ({
    tools: tools.map(({ name }) => name),
    turns: messages.flatMap((message) =>
      blocksOf(message).flatMap(({ type, text, content }) => {
        if (type === 'tool_result') return { role: 'tool', text: textIn(content) };
        return type === 'text' ? { role: message.role, text } : [];
      }),
    ),
  }),
  write({ text, calls }, params) {
    const thinking = nextId('Now for step ');
    const blocks = [
      thinks(params) && { type: 'thinking', thinking, signature: signatureOf(params, thinking) },
      text && { type: 'text', text },
      ...calls.map(({ name, args }) => ({ type: 'tool_use', id: nextId('toolu_'), name, input: args })),
    ];
    return messageOf(blocks.filter(Boolean), params.model);
  },
  sealOf: ({ content }) => content[0].signature,
  eventsOf,
  carries: { text: ({ delta }) => delta?.text, call: ({ delta }) => delta?.partial_json },
};
