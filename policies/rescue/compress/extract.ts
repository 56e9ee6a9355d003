import { estimateText, type Steps } from '../../../src/core/index.js';
import { type Passage, quote } from './passages.js';
import { rank, type Sentence } from './rank.js';

/** A digest is kept as session data, which is bounded. */
export const MAX_DIGEST_TOKENS = 30_000;
const MAX_DIGEST_BYTES = 180_000;
const BETWEEN_SENTENCES = 0.2;

/** Picks the highest-ranked sentences that fit in `room` tokens, and keeps them in their original order. */
export function* extract(passages: readonly Passage[], question: string, room: number): Steps<string> {
  const sentences = yield* rank(passages, question);
  const chosen = new Set<Sentence>();
  const lines = new Map<number, string[]>();
  let tokensLeft = room;
  let bytesLeft = MAX_DIGEST_BYTES;
  for (const sentence of sentences.toSorted((one, other) => other.score - one.score)) {
    if (sentence.tokens > tokensLeft) continue;
    yield;
    const opening = lines.has(sentence.passage) ? '' : `\n> ${passages[sentence.passage]?.label}: `;
    const tokens = sentence.tokens + BETWEEN_SENTENCES + estimateText(opening);
    const bytes = Buffer.byteLength(JSON.stringify(opening + sentence.text));
    if (tokens > tokensLeft || bytes > bytesLeft) continue;
    tokensLeft -= tokens;
    bytesLeft -= bytes;
    chosen.add(sentence);
    lines.set(sentence.passage, []);
  }
  for (const sentence of sentences)
    if (chosen.has(sentence)) lines.get(sentence.passage)?.push(sentence.text);
  return passages
    .flatMap(({ label }, passage) => {
      const texts = lines.get(passage);
      return texts ? quote(label, texts.join(' ')) : [];
    })
    .join('\n');
}
