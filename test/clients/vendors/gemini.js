import { nextId } from '../../providers/fakes/fake.js';
import { eventsOf, gemini as fake, responseOf } from '../../providers/fakes/gemini.js';
import { signatureOf } from '../../providers/fakes/gemini-rules.js';

export const gemini = {
  ...fake,
  provider: { type: 'gemini' },
  model: 'gemini-3.6-flash',
  overflow: 'The input token count (1200293) exceeds the maximum number of tokens allowed (1048576).',
  check: fake.answer,
  read: ({ tools = [], contents }) => ({
    tools: tools.flatMap(({ functionDeclarations }) => functionDeclarations.map(({ name }) => name)),
    turns: contents.flatMap(({ role, parts }) =>
      parts.flatMap(({ text, functionResponse }) => {
        if (functionResponse) return { role: 'tool', text: JSON.stringify(functionResponse.response) };
        return text ? { role: role === 'model' ? 'assistant' : role, text } : [];
      }),
    ),
  }),
  write({ text, calls }) {
    const parts = calls.map((call) => ({ functionCall: { ...call, id: nextId('g') } }));
    if (parts[0]) parts[0].thoughtSignature = signatureOf(parts[0]);
    return responseOf(text ? [{ text }, ...parts] : parts);
  },
  sealOf: ({ candidates }) => candidates[0].content.parts.find((part) => part.functionCall)?.thoughtSignature,
  eventsOf,
  // A call comes in one event, so a cut inside it tears that event.
  carries: { text: (event) => partIn(event).text, call: (event) => partIn(event).functionCall },
};

const partIn = ({ candidates }) => candidates[0].content.parts[0];
