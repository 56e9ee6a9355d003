import { slice } from './clip.js';

const MAX_LENGTH = 320;
/**
 * Text is split after a full stop, at a line break, at a `\n` inside a JSON string, and between the objects
 * of a JSON list.
 */
const BOUNDARY = /(?<=[.!?])(?<!\b(?:[A-Z]|Dr|Mrs?|Ms|St|vs|No|e\.g|i\.e)\.) |(?<=[。！？])|\n|\\n|(?<=\},)/;
const CJK = '\\u3040-\\u30ff\\u3400-\\u9fff\\uac00-\\ud7af';
const WORD = new RegExp(`[${CJK}]+|[0-9a-z_\\u00c0-\\u1fff]+`, 'g');
const STARTS_CJK = new RegExp(`^[${CJK}]`);

export function sentencesOf(text: string): string[] {
  return text
    .split(BOUNDARY)
    .flatMap((sentence) => (sentence.length > MAX_LENGTH ? inPieces(sentence) : sentence))
    .map((sentence) => sentence.trim())
    .filter((sentence) => sentence !== '');
}

/** Breaks a run-on text at commas or spaces where it has any. */
function inPieces(text: string): string[] {
  const pieces: string[] = [];
  for (let at = 0; at < text.length; ) {
    const stretch = text.slice(at, at + MAX_LENGTH);
    const pause = [',', '，', ' ']
      .map((mark) => stretch.lastIndexOf(mark))
      .find((end) => end > MAX_LENGTH / 2);
    const length = pause === undefined || stretch.length < MAX_LENGTH ? stretch.length : pause + 1;
    pieces.push(slice(text, at, at + length));
    at += length;
  }
  return pieces;
}

/**
 * A sentence's words, in lower case. In scripts that have no spaces, each pair of neighbouring characters
 * counts as a word.
 */
export function wordsOf(sentence: string): string[] {
  const words: string[] = [];
  for (const word of sentence.toLowerCase().match(WORD) ?? []) {
    if (word.length < 3 || !STARTS_CJK.test(word)) words.push(word);
    else for (let at = 0; at < word.length - 1; at++) words.push(word.slice(at, at + 2));
  }
  return words;
}
