// The white space that a model left off the start of its reply. It may have left off none, having been cut
// inside a word, so space is added only where the text would be unlikely without it.
import { openFence } from '../../core/index.js';

const MAX_CONTEXT = 16_384;

const setOf = (words: string) => new Set(words.trim().split(/\s+/));

const COMMON = setOf(`
  a an the and or but if so of to in on at by for from with as is are was were be been has have had it its this
  that these those i you we they he she his her my our your their not no will would can could should may into
  which who when where while until than then there each every some any all more most also very about after
  before because between through def return import class const let function`);
/** These mostly end a word, whatever comes before them. */
const SUFFIX =
  /^(?:\p{L}{1,2}|ing|ings|ers?|est|ies|ied|ion|ions|tion|tions|ation|ment|ments|ness|less|able|ible|ful|ity|ive|ous|ally|ance|ence|ant|ent|self|selves|ever|thing|one|body|where|side|out|fore|ward|wards|ther|other|way|ways|times|day)$/u;
/** These begin many words, so they are no proof that a word has ended. */
const PREFIX = setOf('a an as at be in for to on or so no he we i it can per some any all');
const WORD = /[\p{Ll}\p{Lu}]+/gu;
const STATEMENT = /^(?:return|for|if|while|def|class|const|let|import|print|else|elif)\b/;
const MAY_END_STATEMENT = /[\d)\]}]$|(?:return|=) [\w.]+$/;
const OPENS_BLOCK =
  /^\s*(?:def|class|if|elif|else|for|while|try|except|finally|with)\b.*:$|(?:\)|=>|else|try) \{$/;
const LIST_ITEM = /^\s*(?:[-*+]|\d+\.) /;

/**
 * `next` is the reply's first word or mark, with the character after it. `dropped` is a line break that was
 * taken for the end of its thoughts or its fence, and is put back where the text could have one.
 */
export function guessSpace(before: string, next: string, dropped: string): string {
  const context = before.slice(-MAX_CONTEXT);
  const lines = context.split('\n');
  const line = (lines.at(-1) as string).slice(-400);
  const isCode = openFence(before) !== undefined;
  const guess =
    aroundFence(line, next, isCode) ??
    (isCode ? inCode(line, next) : (inTable(line, lines.at(-2) ?? '', next) ?? inProse(line, next))) ??
    afterMark(line, lines.slice(-2).join('\n'), next, isCode) ??
    (areTwoWords(context, next, isCode) ? ' ' : '');
  const isNextRow = line.startsWith('|') && next.startsWith('|');
  const endsParagraph =
    !isCode && /^#+ \S|[.!?]$/.test(line) && (guess === ' ' || /^\p{Lu}\p{Ll}/u.test(next));
  const mayBreak = guess.startsWith('\n') ? !isNextRow && !OPENS_BLOCK.test(line) : endsParagraph;
  return mayBreak && dropped === '\n\n' ? dropped : guess;
}

/** The indentation that a line of code must have after the one that `before` ends with. */
export function guessIndent(before: string, next: string): string {
  const line = before.slice(-400, -1).split('\n').at(-1) as string;
  return OPENS_BLOCK.test(line) && !next.startsWith('}') ? deeper(line) : '';
}

const indentOf = (line: string): string => line.slice(0, line.length - line.trimStart().length);
const deeper = (line: string): string =>
  indentOf(line) + (line[0] === '\t' ? '\t' : line.endsWith(':') ? '    ' : '  ');
const countOf = (text: string, marks: RegExp): number => text.match(marks)?.length ?? 0;

function aroundFence(line: string, next: string, isCode: boolean): string | undefined {
  if (next.startsWith('```')) return line.endsWith('`') ? '' : '\n';
  const language = /^\s*```(\w*)$/.exec(line)?.[1];
  if (language === undefined) return undefined;
  if (next.startsWith('`')) return '';
  return !isCode || /^[{[<]/.test(next) || /^(?:python|javascript|typescript|bash|rust|yaml)$/.test(language)
    ? '\n'
    : '';
}

function inCode(line: string, next: string): string | undefined {
  const isInBrackets = countOf(line, /[([]/g) > countOf(line, /[)\]]/g);
  if (OPENS_BLOCK.test(line) && !isInBrackets && !next.startsWith('}')) return `\n${deeper(line)}`;
  const startsStatement = line.endsWith(';') || (STATEMENT.test(next) && MAY_END_STATEMENT.test(line));
  if (startsStatement && /^[\w}]/.test(next))
    return isInBrackets ? ' ' : `\n${next[0] === '}' ? indentOf(line).slice(2) : indentOf(line)}`;
  const followsOperator = / (?:[-+*/=!<>]?=+|\+|=>|&&|\|\|)$/.test(line) && /^[\w"'([{]/.test(next);
  return followsOperator || (/[\w)\]]$/.test(line) && /^(?:[-+*=]?=+|\+) /.test(next)) ? ' ' : undefined;
}

function inTable(line: string, above: string, next: string): string | undefined {
  if (!line.startsWith('|')) return undefined;
  const isPadded = line.startsWith('| ') || (line === '|' && /^\p{L}/u.test(next) && above.startsWith('| '));
  if (!line.endsWith('|')) return next.startsWith('|') ? (isPadded ? ' ' : '') : undefined;
  const isFull = above.startsWith('|') && countOf(line, /\|/g) >= countOf(above, /\|/g);
  if (next.startsWith('|')) return isFull || isPadded ? '\n' : '';
  return isFull ? '\n\n' : isPadded ? ' ' : '';
}

function inProse(line: string, next: string): string | undefined {
  const hasEnded = /[\p{Ll})]["”]?[.!?:]["”)]?$/u.test(line);
  if (LIST_ITEM.test(next) && (hasEnded || (LIST_ITEM.test(line) && /\p{L}$/u.test(line)))) return '\n';
  if (/^(?:#+ |\|)/.test(next) && hasEnded) return '\n\n';
  if (/^(?:#+|\s*-|\s*\d+\.)$/.test(line) && /^\p{Lu}/u.test(next)) return ' ';
  return hasEnded && /^\p{Lu}(?:\p{Ll}| )/u.test(next) && !/["”]$/.test(line) ? ' ' : undefined;
}

/** A comma or colon is followed by a space, unless the text nearby does without. */
function afterMark(line: string, nearby: string, next: string, isCode: boolean): string | undefined {
  const mark = line.at(-1) as string;
  if (!',;:'.includes(mark)) return undefined;
  if (!/^[\p{Ll}\p{Lu}\d"[{]/u.test(next) || new RegExp(`${mark}[^\\s/]`).test(nearby)) return '';
  const isSentence = !isCode && /\p{L} \p{L}+.$/u.test(line) && /^\p{L}/u.test(next);
  const isNumber = /\d.$/.test(line) && /^\d/.test(next) && !/\d, \d+,$/.test(line);
  const mayCloseQuote = next.startsWith('"') && countOf(line, /"/g) % 2 === 1;
  return isSentence || (nearby.includes(`${mark} `) && !isNumber && !mayCloseQuote) ? ' ' : '';
}

/** Judged by the commonest English words, and by those that the answer has used. */
function areTwoWords(context: string, next: string, isCode: boolean): boolean {
  const left = /(?<![\w'’-])[\p{Ll}\p{Lu}]+$/u.exec(context.slice(-40))?.[0].toLowerCase();
  const written = /^(?:[\p{Ll}\p{Lu}]+|\d+)/u.exec(next)?.[0];
  if (!left || !written) return false;
  const right = written.toLowerCase();
  const used = new Set(context.slice(0, -left.length).toLowerCase().match(WORD));
  const isKnown = (word: string) => COMMON.has(word) || used.has(word);
  if (isKnown(left + right)) return false;
  if (written !== right) return !isCode && isKnown(left) && left.length > 1;
  if (/\d/.test(right)) return COMMON.has(left) && left.length > 1;
  if (COMMON.has(right)) return isKnown(left) || (right.length > 2 && left.length > 3 && !SUFFIX.test(right));
  if (SUFFIX.test(right)) return false;
  if (isKnown(left)) return !PREFIX.has(left) || used.has(right) || (right.length > 4 && left.length > 1);
  return used.has(right) && right.length > 3 && left.length > 3;
}
