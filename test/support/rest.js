// Scripts for a model that is asked for the rest of an answer.
import { answers } from './upstream.js';

const textOf = ({ content }) => (Array.isArray(content) ? content.map(({ text }) => text).join('') : content);

/** How a chat call asks for the rest: `{ way, said, instruction, repeat }`. `repeat` is what it asks to hear again. */
export function requestIn({ body: { messages } }) {
  const last = messages.at(-1);
  if (last.role === 'assistant') return { way: 'prefill', said: textOf(last), repeat: '' };
  if (messages.at(-2)?.role !== 'assistant') return { said: '', repeat: '' };
  const said = textOf(messages.at(-2));
  const [, instruction, quote] = /^(.*?)(?:\n\n(.*))?$/s.exec(textOf(last));
  if (quote === undefined) return { way: 'restart', said, instruction, repeat: said };
  return { way: 'quote', said, instruction, repeat: quote + said.slice(said.trimEnd().length) };
}

/** Repeats what it is asked to, and adds `rest`. */
export const goesOn =
  (rest, script = answers) =>
  (call, response) =>
    script(requestIn(call).repeat + rest)(call, response);
