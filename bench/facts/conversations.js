import { CHATTER, CHINESE_CHATTER, FACTS, fill, LOG_LINES, manualSentences } from './phrases.js';
import { randomFrom } from './random.js';

const ENGLISH = ['decision', 'number', 'name', 'path', 'error', 'plain'];
const manuals = manualSentences();
const chatter = (random) => fill(random, CHATTER);

/** For each kind of conversation: its filler, its kinds of fact, and who says them, by share. */
export const KINDS = {
  chat: { filler: chatter, facts: ENGLISH, speakers: 'user|user|assistant' },
  agent: { filler: chatter, facts: ENGLISH, speakers: 'user|assistant|tool|tool' },
  chinese: {
    filler: (random) => fill(random, CHINESE_CHATTER),
    facts: ['chinese'],
    speakers: 'user|user|assistant',
  },
  manuals: { filler: (random) => random.pick(manuals), facts: ENGLISH, speakers: 'user|assistant' },
};

/** A conversation with facts planted at random. Its last question hints at none of them. */
export function generate(kind, seed) {
  const { filler, facts: factKinds, speakers } = KINDS[kind];
  const random = randomFrom(seed);
  const said = (role, low, high) => ({ role, lines: random.several(low, high, () => filler(random)) });
  const step = (id) => [
    { role: 'assistant', tool_calls: [{ id, type: 'function', function: { name: 'run', arguments: '{}' } }] },
    { role: 'tool', tool_call_id: id, lines: random.several(5, 30, () => fill(random, LOG_LINES)) },
  ];
  const drafts = random
    .several(20, 60, (_, n) => [
      said('user', 1, 4),
      ...(speakers.includes('tool') ? step(`call_${n}`) : []),
      said('assistant', 3, 9),
    ])
    .flat();
  const facts = random.several(15, 30, () => {
    const type = random.pick(factKinds);
    const text = fill(random, FACTS[type]);
    const speaker = random.pick(speakers);
    const { lines } = random.pick(drafts.filter(({ role, lines }) => lines && role === speaker));
    lines.splice(random.between(0, lines.length), 0, type === 'plain' ? `${text}.` : text);
    return { type, text };
  });
  const messages = drafts.map(({ lines, ...message }) => ({
    ...message,
    content: lines?.join(message.role === 'tool' ? '\n' : ' ') ?? null,
  }));
  const question = {
    role: 'user',
    content: kind === 'chinese' ? '请总结一下。' : 'Please write up where we stand.',
  };
  return {
    messages: [{ role: 'system', content: 'You are a careful assistant.' }, ...messages, question],
    facts,
  };
}
