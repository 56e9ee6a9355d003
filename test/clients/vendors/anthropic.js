import { eventsOf, anthropic as fake, messageOf } from '../../providers/fakes/anthropic.js';
import { blocksOf, signatureOf, thinks } from '../../providers/fakes/anthropic-rules.js';
import { nextId } from '../../providers/fakes/fake.js';
import { textIn } from './text.js';

const THOUGHT = 'One step at a time.';

export const anthropic = {
  ...fake,
  provider: { type: 'anthropic' },
  model: 'claude-sonnet-4-6',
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
  write({ text, call }, params) {
    const blocks = [
      thinks(params) && { type: 'thinking', thinking: THOUGHT, signature: signatureOf(params, THOUGHT) },
      text && { type: 'text', text },
      call && { type: 'tool_use', id: nextId('toolu_'), name: call.name, input: call.args },
    ];
    return messageOf(blocks.filter(Boolean), params.model);
  },
  eventsOf,
  carries: { text: ({ delta }) => delta?.text, call: ({ delta }) => delta?.partial_json },
};
