const ESCAPE = /\\(?:u([\da-f]{4})|[^u])/gi;
/** Scripts that are written without spaces count a character as a word. */
const UNSPACED = /[\p{Script=Han}\p{Script=Hiragana}\p{Script=Katakana}\p{Script=Thai}]/gu;
const WORD = /[\p{L}\p{N}]+/gu;
const QUOTED = /(?:["`“‘「:=]|(?<![\p{L}\p{N}])') ?([\p{L}\p{N}]{3,})/gu;
/** Fields whose values say nothing of the prompt, and which an error has good cause to name. */
const STRUCTURE = new Set(['model', 'role', 'type']);
const RUN = 3;
const SHORT_STRING = 60;

/**
 * Whether a provider's message may repeat part of the request's JSON, however it is cased, spaced or escaped:
 * three words in a row, one that is quoted or unusual, or the whole of a short string. It errs towards yes.
 */
export function mayQuote(message: string, json: string): boolean {
  const strings = stringsIn(json);
  const request = wordsOf(strings.join(' ')).join(' ');
  const text = unescaped(message);
  const words = wordsOf(text);
  const runs = words.slice(RUN - 1).map((_, start) => words.slice(start, start + RUN).join(' '));
  const quoted = [...text.matchAll(QUOTED)].map(([, word = '']) => word.toLowerCase());
  if ([...runs, ...quoted, ...words.filter(isUnusual)].some((piece) => request.includes(piece))) return true;

  const spaced = ` ${words.join(' ')} `;
  return strings.some(
    (string) => string.length <= SHORT_STRING && spaced.includes(` ${wordsOf(string).join(' ')} `),
  );
}

const isUnusual = (word: string) => word.length >= 12 || (word.length >= 4 && /[^a-z]/.test(word));

const wordsOf = (text: string): string[] => text.toLowerCase().replace(UNSPACED, ' $& ').match(WORD) ?? [];

/** Short escapes become spaces, so that no quotation mark is left inside a string. */
function unescaped(text: string): string {
  return text.replace(ESCAPE, (_, code?: string) =>
    code === undefined || code === '0022' ? ' ' : String.fromCharCode(Number.parseInt(code, 16)),
  );
}

function stringsIn(json: string): string[] {
  const parts = unescaped(json).split('"');
  const isName = (at: number) => parts[at + 1]?.trimStart().startsWith(':');
  const isStructure = (at: number) => parts[at - 1]?.trim() === ':' && STRUCTURE.has(parts[at - 2] ?? '');
  return parts.filter((_, at) => at % 2 === 1 && !isName(at) && !isStructure(at));
}
