import { mapInSteps, partsOf, type Steps, stretchesInSteps, type Turn } from '../../../src/core/index.js';
import { fairCap, slice, wordsIn } from './clip.js';
import type { History } from './history.js';
import type { Layout } from './layout.js';
import type { Prefix } from './prefix.js';

// These bound the time that ranking takes, however long the history.
const MAX_BYTES = 1_000_000;
const MAX_OLDEST_TURNS = 2000;
const MAX_NEWEST_TURNS = 8000;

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

/** What a layout leaves out. An earlier summary stands in for the turns that it covers. */
export function* leftOut({ turns }: History, { cut, kept }: Layout, earlier?: Prefix): Steps<Passage[]> {
  const basis = earlier?.summarised && earlier.cut <= cut ? earlier : undefined;
  const stays = new Set(kept);
  const stayed = new Set(basis?.kept);
  const isCovered = (index: number) => basis !== undefined && index < basis.cut && !stayed.has(index);
  const gone = turns.slice(0, cut).filter((_, index) => !stays.has(index) && !isCovered(index));
  if (gone.length > MAX_OLDEST_TURNS + MAX_NEWEST_TURNS) {
    gone.splice(MAX_OLDEST_TURNS, gone.length - MAX_OLDEST_TURNS - MAX_NEWEST_TURNS);
  }
  const passages = (yield* stretchesInSteps(gone, (stretch) => stretch.flatMap(passagesOf)))
    .flat()
    .filter(({ text }) => text !== '');
  yield;
  if (basis) passages.unshift(summaryOf(basis.digest.replaceAll('> summary: ', '')));
  const sizes = passages.map(({ text }) => Buffer.byteLength(text));
  const cap = fairCap(sizes, MAX_BYTES);
  return yield* mapInSteps(passages, (passage, place) => endsOf(passage, cap / (sizes[place] as number)));
}

function endsOf(passage: Passage, share: number): Passage {
  if (share >= 1) return passage;
  const { text } = passage;
  const half = Math.floor((text.length * share) / 2);
  return { ...passage, text: `${slice(text, 0, half)}\n${slice(text, text.length - half)}` };
}

function passagesOf({ role, parts }: Turn): Passage[] {
  const voice = role === 'user' || role === 'tool' ? 'user' : 'assistant';
  return [
    ...partsOf(parts, 'tool-result').map(
      (result): Passage => ({ voice: 'tool', label: 'tool', text: wordsIn(result.parts) }),
    ),
    { voice, label: voice, text: wordsIn(parts) },
    ...partsOf(parts, 'tool-call').map(
      ({ name, text }): Passage => ({ voice: 'call', label: 'assistant called', text: `${name} ${text}` }),
    ),
  ];
}
