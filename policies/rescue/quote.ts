// The end of an answer that a model is asked to repeat. What follows it in the reply, white space included,
// is the rest. A model may also go straight on, so the quote must be text that could not really come next.
import { isRepetition, withoutSpace } from '../../src/core/index.js';

const MIN_QUOTE = 16;
const MAX_QUOTE = 400;
const MAX_PHRASE = 48;
/** Three words or more from the middle of a sentence. Models copy these best. */
const PHRASE = /^ \p{Ll}[\p{L}\p{N}']*(?: [\p{L}\p{N}']+){2,}[.!?]? ?$/u;
/** Rows, lines and refrains do come twice running, but none starts inside a word. */
const INSIDE_WORD = /^[\p{L}\p{N}]{2}/u;
const AFTER_WORD = /[\p{L}\p{N}]/u;
const BAD_START = /^(?:\n|.[\s\udc00-\udfff])/s;

/** Undefined if there is nothing to tell a repeat by, as in a long run of one character. */
export function quoteOf(said: string): string | undefined {
  const text = said.trim();
  const bare = withoutSpace(text);
  if (text.length <= MIN_QUOTE && (bare.length <= 3 || !isRepetition(bare))) return text || undefined;

  const tails = tailsOf(said.trimStart(), bare);
  const firstUnique = tails.findIndex((tail) => bare.indexOf(tail.bare) === bare.length - tail.bare.length);
  const distinct = firstUnique < 0 ? [] : tails.slice(firstUnique).filter((tail) => !isRepetition(tail.bare));
  // In a run too long to quote, a tail that is out of step with it still differs from what comes next.
  const outOfStep = tails.filter((tail) => !bare.startsWith(tail.bare));
  const best =
    distinct.find(({ isPhrase }) => isPhrase) ??
    distinct.find(({ isInsideWord }) => isInsideWord) ??
    distinct[0] ??
    outOfStep.find(({ isInsideWord }) => isInsideWord) ??
    outOfStep[0] ??
    tails[0];
  return best?.quote ?? (isRepetition(bare) || text.length > MAX_QUOTE ? undefined : text);
}

/** The tails that could be quoted, shortest first. */
function tailsOf(text: string, bareText: string) {
  const end = text.trimEnd().length;
  const shortest = end < MIN_QUOTE * 1.5 ? MIN_QUOTE / 2 : MIN_QUOTE;
  const tails = [];
  for (let start = end - shortest; start > Math.max(0, end - MAX_QUOTE); start--) {
    const edge = text.slice(start - 1, start + 1);
    const quote = text.slice(start, end);
    const bare = withoutSpace(quote);
    // A tail that follows the very character it ends with may be one turn of a pattern.
    if (BAD_START.test(edge) || bareText.at(-bare.length - 1) === bareText.at(-1)) continue;
    const isPhrase =
      quote.length <= MAX_PHRASE &&
      AFTER_WORD.test(text[start - 2] ?? '') &&
      PHRASE.test(text.slice(start - 1));
    tails.push({ quote, bare, isPhrase, isInsideWord: INSIDE_WORD.test(edge) });
  }
  return tails;
}
