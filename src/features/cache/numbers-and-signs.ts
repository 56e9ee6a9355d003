const NUMBER = /\.?\p{N}+(?:[.,:]\p{N}+)*/u;
// "One" and "first" are left out, since they are mostly not numbers. "One" still differs from "two".
const NUMBER_WORD =
  /\b(?:zero|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|(?:thir|four|fif|six|seven|eigh|nine)teen|(?:twen|thir|for|fif|six|seven|eigh|nine)ty|hundred|thousand|million|billion)\b/u;
// A backtick only marks code as code.
const SYMBOL = /(?!`)[\p{S}%‰*/\\&#@()[\]{}]/u;
// A hyphen between two letters only joins words.
const MINUS = /(?<!\p{L})-|-(?!\p{L})|\p{Pd}(?=\p{N})/u;
// An exclamation mark that ends a sentence is neither a negation nor a factorial.
const BANG = /(?<=\p{N})!|!(?=[=(\p{L}\p{N}])/u;

const ANY = new RegExp(
  [NUMBER, NUMBER_WORD, SYMBOL, MINUS, BANG].map(({ source }) => source).join('|'),
  'gu',
);

/** A question's numbers and signs, in order: `17 * 23` for "What is 17*23?". Models overlook a change in these. */
export const numbersAndSigns = (question: string): string =>
  question.toLowerCase().match(ANY)?.join(' ') ?? '';
