/** A letter or digit of any common script. Ranges compile far faster than Unicode properties. */
const LETTER = 'a-z0-9\\u00c0-\\u1fff\\u3040-\\ud7ff';
/** Scripts that are written without spaces count a character as a word. */
const UNSPACED = /[\u0e00-\u0e7f\u3040-\u9fff]/g;
const WORD = new RegExp(`[${LETTER}]+`, 'g');
const QUOTED = new RegExp(`(?:["\`“‘「:=]|(?<![${LETTER}])') ?([${LETTER}]{3,})`, 'g');
const ESCAPE = /\\(?:u([\da-f]{4})|[^u])/gi;
/**
 * This many words in a row make a quotation. Stock words often coincide by chance, so it takes more of them.
 */
const RUN = 3;
const STOCK_RUN = 7;

/**
 * The stock words of providers' own messages. Any long prompt contains them too, so they reveal nothing of
 * one.
 */
const STOCK = new Set(
  `a about access account after again all allowed an and api are at authentication available back bad balance be
  been before billing busy but by can cannot capacity center check closed code codes com connect connection contact
  content could credit credits current currently day demand details do docs does down due during error errors
  exceeded exhausted exist experiencing failed few find for forbidden found from gateway go had has have healthy help
  high http https id if in include incorrect information insufficient internal invalid is issue it json key keys later
  limit limited limits load low many message messages min minute minutes model models moment more no not now
  occurred of on or organization our out overloaded per permission persists plan please processing provided provider
  purchase quota rate reached read redacted request requested requests reset resource response retry returned s second
  seconds see server servers service sorry spikes status support system temporarily temporary that the there this
  through time timed timeout to tokens too try type unauthorized unavailable unexpected unknown upgrade upstream us
  usage used user usually valid visit wait was we went were while with wrong www you your`.split(/\s+/),
);

export const isStock = (word: string): boolean => STOCK.has(word) || /^\d{1,3}$/.test(word);

const isUnusual = (word: string) => word.length >= 12 || (word.length >= 4 && /[^a-z]/.test(word));

/** The text in lower case, with JSON's escapes undone. */
export function plainText(text: string): string {
  const character = (_: string, code?: string) =>
    code ? String.fromCharCode(Number.parseInt(code, 16)) : ' ';
  return text.replace(ESCAPE, character).toLowerCase();
}

export const wordsOf = (plain: string): string[] => plain.replace(UNSPACED, ' $& ').match(WORD) ?? [];

/** The stretches of a message that would give a request away: a run of words, or one that is quoted or unusual. */
export function piecesOf(plain: string): string[][] {
  const words = wordsOf(plain);
  const runs = (length: number) => words.slice(length - 1).map((_, at) => words.slice(at, at + length));
  const quoted = [...plain.matchAll(QUOTED)].map(([, word = '']) => word);
  const lone = [...quoted, ...words.filter(isUnusual)].map((word) => [word]);
  return [
    ...[...lone, ...runs(RUN)].filter((piece) => !piece.every(isStock)),
    ...runs(STOCK_RUN).filter((piece) => piece.every(isStock)),
  ];
}

/** The pattern of a piece, however it is spaced or punctuated. */
export const patternOf = (piece: readonly string[]): string => piece.join(`[^${LETTER}]*`);
