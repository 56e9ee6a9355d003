import { jsonrepair } from 'jsonrepair';
import { isObject, parseJson } from '../../../src/core/index.js';

const CLOSERS: Record<string, string> = { '{': '}', '[': ']' };
const QUOTES: Record<string, string> = { '"': '"', "'": "'", '“': '”', '‘': '’' };
/** What follows a quote that ends a string, rather than one that the model forgot to escape. */
const AFTER_STRING = /\s*(?:[,:}\]"']|\/[/*]|$)/y;
/** If the text round the object matches this, the object is only a part of the JSON that the model wrote. */
const MORE_JSON = /[{]|["']:|\[$/;

/**
 * The JSON object that a model meant, as text, so that big integers survive. Undefined where that would
 * take a guess: it is cut off, a value is missing, or there are several.
 */
export function mendObject(text: string): string | undefined {
  const value = parseJson(text);
  if (isObject(value)) return text;
  if (typeof value === 'string') return mendObject(value);
  const start = text.indexOf('{');
  const end = value === undefined && start >= 0 ? endOfObject(text, start) : undefined;
  if (end === undefined) return undefined;
  const object = text.slice(start, end);
  const after = text.slice(end).replaceAll(object, '');
  if (MORE_JSON.test(text.slice(0, start).trimEnd()) || MORE_JSON.test(after)) return undefined;
  if (isObject(parseJson(object))) return object;
  try {
    const repaired = jsonrepair(object);
    return isObject(parseJson(repaired)) ? repaired : undefined;
  } catch {
    return undefined;
  }
}

/**
 * Finds the end of a malformed object, or gives undefined if it is unclosed or lacks a value. jsonrepair
 * must not get such an object, since it would close it and fill its gaps with null.
 */
function endOfObject(text: string, start: number): number | undefined {
  const open: string[] = [];
  let previous = '';
  for (let at = start; at < text.length; at++) {
    const character = text[at] as string;
    if (character <= ' ') continue;
    if (text.startsWith('/*', at) || (text.startsWith('//', at) && text[at - 1] !== ':')) {
      const closer = text[at + 1] === '*' ? '*/' : '\n';
      const end = text.indexOf(closer, at + 2);
      if (end < 0) return undefined;
      at = end + closer.length - 1;
      continue;
    }
    const lacksValue = previous === ':' && ',}]'.includes(character);
    if (lacksValue || character === '…' || text.startsWith('...', at)) return undefined;
    const quote = QUOTES[character];
    const closer = CLOSERS[character];
    if (quote && (character === '"' || '{[,:'.includes(previous))) at = endOfString(text, at, quote);
    else if (closer) open.push(closer);
    else if ('}]'.includes(character) && open.pop() !== character) return undefined;
    if (open.length === 0) return at + 1;
    previous = character;
  }
  return undefined;
}

function endOfString(text: string, start: number, quote: string): number {
  for (let at = start + 1; at < text.length; at++) {
    if (text[at] === '\\') at++;
    else if (text[at] === quote) {
      AFTER_STRING.lastIndex = at + 1;
      if (AFTER_STRING.test(text)) return at;
    }
  }
  return text.length;
}
