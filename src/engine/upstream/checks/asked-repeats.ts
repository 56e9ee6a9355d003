import type { Loop } from './loops.js';

/** Models lose count, so they may go this many times over what was asked. */
const SLACK = 2;
/** A larger number is an id or a date. */
const MAX_COUNT = 100_000;
/** What a count in words, such as "five hundred", is taken for. */
const COUNT_IN_WORDS = 5000;

const SETTING = /^\d+|"model":\s*"[^"]*"|"\w+":\s*[\d.]+/g;
const COUNT = /(?<![a-z\d.-])(\d{1,3}(?:[, ]\d{3})+|\d+|hundred|thousand|[百千万])(?![\d-])(?=(.{0,24}))/g;
const TIMES =
  /^\s*(?:[x×]\s|\S*\s?(?:times|copies|repe[at]|lines|rows|veces|vezes|fois|mal|volte|раз)|[次遍回번])/i;
const WORD = /\p{L}{2,}/gu;

/** Whether the request asked for this many repeats. `excerpt` is its body's, and holds the end of its last message. */
export function wasAskedFor({ kind, unit, length }: Loop, excerpt: string): boolean {
  if (unit.trim() === '') return false;
  const asked = Buffer.from(excerpt, 'latin1')
    .toString()
    .replace(SETTING, ' ')
    .replace(/\\u([\da-f]{4})/gi, (_, hex) => String.fromCharCode(Number.parseInt(hex, 16)))
    .toLowerCase();
  // The unit may begin and end in the middle of a word, so its words are taken from the middle of three.
  const words = [...unit.repeat(3).toLowerCase().matchAll(WORD)]
    .filter(({ index }) => index >= unit.length && index < 2 * unit.length)
    .map(([word]) => word);
  const isNamed =
    kind !== 'words' || (words.length > 0 ? words : [unit]).every((word) => asked.includes(word));
  return [...asked.matchAll(COUNT)].some(([, number = '', after = '']) => {
    const count = /\d/.test(number) ? Number(number.replace(/[, ]/g, '')) : COUNT_IN_WORDS;
    return count <= MAX_COUNT && length / unit.length <= SLACK * count && (isNamed || TIMES.test(after));
  });
}
