import { splitThoughts, withoutSpace } from '../../src/core/index.js';

const MIN_LENGTH = 16;
const MAX_LENGTH = 400;
const MIN_WORDS = 5;

/** Where a quote may start, the best first. Lines and sentences recur, so one that starts inside them is safest. */
const STARTS = [
  /(?<=[^\s.!?] )\S/gu,
  /(?<=\s)\S|(?<=[^\p{L}\p{N}\p{M}])[\p{L}\p{N}]|(?<=.)[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}]/gu,
];

/**
 * The last words of an answer, for a model to repeat. They occur nowhere else in it and are no pattern, so a reply
 * that begins with them has found the place. A short answer with no such words is quoted whole.
 */
export function quoteOf(said: string): string | undefined {
  const text = said.trim();
  const bareText = withoutSpace(text);
  const end = text.slice(-MAX_LENGTH);
  const isDistinct = (quote: string) => {
    const bare = withoutSpace(quote);
    const at = bareText.length - bare.length;
    // Words that follow the very character that they end with may be one turn of a pattern.
    if (quote.length < MIN_LENGTH || bareText[at - 1] === bare.at(-1) || isPattern(bare)) return false;
    // A reply that opens with a tag such as `<reasoning>` is taken to be thinking.
    return splitThoughts(quote).content === quote && bareText.indexOf(bare) === at;
  };
  for (const start of STARTS) {
    const tails = [...end.matchAll(start)].map(({ index }) => end.slice(index)).reverse();
    const quote = tails.slice(MIN_WORDS - 1).find(isDistinct);
    if (quote) return quote;
  }
  if (end === text) return text;
  // Some texts have no words to tell apart, such as Thai or base64.
  return [[...end].slice(-2 * MIN_LENGTH).join('')].find(isDistinct);
}

/** Whether a text says the same thing twice or more, as equal rows do. Its period is found by Knuth-Morris-Pratt. */
export function isPattern(text: string): boolean {
  const borders = new Int32Array(text.length);
  let border = 0;
  for (let at = 1; at < text.length; at++) {
    while (border > 0 && text[at] !== text[border]) border = borders[border - 1] as number;
    if (text[at] === text[border]) border++;
    borders[at] = border;
  }
  return border * 2 >= text.length;
}
