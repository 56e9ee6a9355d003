import { type ChatMessage, textOf } from '../../../src/core/index.js';
import { fairCap, slice } from './clip.js';
import { type History, isResult } from './history.js';
import type { Layout } from './layout.js';
import type { Prefix } from './prefix.js';

// These bound the time that ranking takes, however long the history.
const MAX_BYTES = 1_000_000;
const OLDEST_MESSAGES = 2000;
const NEWEST_MESSAGES = 8000;

export type Voice = 'user' | 'assistant' | 'call' | 'tool' | 'summary';

/** Something that one speaker said. */
export interface Passage {
  readonly voice: Voice;
  readonly label: string;
  readonly text: string;
}

/** One line of a digest. With its line breaks gone, a text cannot pose as another speaker. */
export function quote(label: string, text: string): string {
  return `> ${label}: ${text.replace(/[\s\u0085]+/g, ' ').trim()}`;
}

export const summaryOf = (text: string): Passage => ({ voice: 'summary', label: 'summary', text });

/** What a layout leaves out. An earlier summary stands in for the messages that it covers. */
export function leftOut({ messages }: History, { cut, kept }: Layout, earlier?: Prefix): Passage[] {
  const basis = earlier?.summarised && earlier.cut <= cut ? earlier : undefined;
  const stays = new Set(kept);
  const stayed = new Set(basis?.kept);
  const isCovered = (index: number) => basis !== undefined && index < basis.cut && !stayed.has(index);
  const gone = messages.slice(0, cut).filter((_, index) => !stays.has(index) && !isCovered(index));
  if (gone.length > OLDEST_MESSAGES + NEWEST_MESSAGES) {
    gone.splice(OLDEST_MESSAGES, gone.length - OLDEST_MESSAGES - NEWEST_MESSAGES);
  }
  const passages = gone.flatMap(passagesOf).filter(({ text }) => text !== '');
  if (basis) passages.unshift(summaryOf(basis.digest.replaceAll('> summary: ', '')));
  const sizes = passages.map(({ text }) => Buffer.byteLength(text));
  const cap = fairCap(sizes, MAX_BYTES);
  return passages.map((passage, place) => endsOf(passage, cap / (sizes[place] as number)));
}

function endsOf(passage: Passage, share: number): Passage {
  if (share >= 1) return passage;
  const { text } = passage;
  const half = Math.floor((text.length * share) / 2);
  return { ...passage, text: `${slice(text, 0, half)}\n${slice(text, text.length - half)}` };
}

function passagesOf(message: ChatMessage): Passage[] {
  const { role, content, tool_calls: calls } = message;
  const voice = isResult(message) ? 'tool' : role === 'user' ? 'user' : 'assistant';
  const text = Array.isArray(content) ? content.map(partText).join('\n') : textOf(content);
  const passages: Passage[] = [{ voice, label: voice, text }];
  for (const call of Array.isArray(calls) ? calls : []) {
    const { name, arguments: args } = call?.function ?? {};
    if (typeof name !== 'string' || typeof args !== 'string') continue;
    passages.push({ voice: 'call', label: 'assistant called', text: `${name} ${args}` });
  }
  return passages;
}

function partText(part: { text?: unknown } | null): string {
  return typeof part?.text === 'string' ? part.text : '[attachment omitted]';
}
