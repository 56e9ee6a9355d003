// Edits that make a Messages history acceptable. Each leaves alone the messages that need none.
import { GO_ON } from '../common/refusals.js';
import { blocksIn, isThought, type Message, mapBlocks, textBlock } from './history.js';

export const withoutThoughts = (messages: readonly Message[]): Message[] =>
  mapBlocks(messages, (blocks) => blocks.filter((block) => !isThought(block)));

/** A history that ends on the assistant's text is a prefill, which must not end in white space. */
export function settleEnding(messages: readonly Message[], takesPrefill: boolean): Message[] {
  const last = messages.at(-1);
  const blocks = blocksIn(last?.content);
  const text = blocks.at(-1)?.text;
  if (last?.role !== 'assistant' || typeof text !== 'string') return [...messages];
  if (!takesPrefill || blocks.some(isThought))
    return [...messages, { role: 'user', content: [textBlock(GO_ON)] }];
  if (text === text.trimEnd()) return [...messages];
  const content = [...blocks.slice(0, -1), { ...blocks.at(-1), text: text.trimEnd() }];
  return [...messages.slice(0, -1), { ...last, content }];
}

/** Each system message joins the user's turn before it, which keeps the prompt cache and the order. */
export function withoutSystemTurns(messages: readonly Message[]): Message[] {
  const kept: Message[] = [];
  for (const message of messages) {
    if (message.role !== 'system') {
      kept.push(message);
      continue;
    }
    const said = blocksIn(message.content).filter(({ text }) => typeof text === 'string' && text.trim());
    if (said.length === 0) continue;
    const before = kept.at(-1)?.role === 'user' ? blocksIn(kept.pop()?.content) : [];
    kept.push({ role: 'user', content: [...before, ...said] });
  }
  return kept;
}
