// JSON handled as text, for where parsing would round big integers or reorder numeric keys.
import { randomBytes } from 'node:crypto';

/** Follows JSON as it arrives in pieces, to tell how deep it is. */
export class Nesting {
  depth = 0;
  inString = false;
  private escaped = false;

  /** A list, an object or a string has begun and not ended. */
  get isOpen(): boolean {
    return this.depth > 0 || this.inString;
  }

  /**
   * Reads the text until `stopsAt` is true of a character outside any string. Returns that character's
   * offset, or -1.
   */
  read(text: string, from = 0, stopsAt?: (character: string) => boolean): number {
    for (let at = from; at < text.length; at++) {
      const character = text[at] as string;
      if (this.escaped) this.escaped = false;
      else if (character === '"') this.inString = !this.inString;
      else if (this.inString) this.escaped = character === '\\';
      else {
        if (character === '{' || character === '[') this.depth++;
        else if (character === '}' || character === ']') this.depth--;
        if (stopsAt?.(character)) return at;
      }
    }
    return -1;
  }
}

/** The offset after the string that opens at `start`. */
export function endOfString(json: string, start: number): number {
  for (let quote = json.indexOf('"', start + 1); quote >= 0; quote = json.indexOf('"', quote + 1)) {
    let escapes = 0;
    while (json[quote - escapes - 1] === '\\') escapes++;
    if (escapes % 2 === 0) return quote + 1;
  }
  return json.length;
}

/** The text of each item, in a list's valid JSON. */
export function itemsOf(json: string): string[] {
  const items: string[] = [];
  const nesting = new Nesting();
  const endsItem = (character: string) => nesting.depth === 0 || (nesting.depth === 1 && character === ',');
  let start = 1;
  for (let end = nesting.read(json, 0, endsItem); end >= 0; end = nesting.read(json, start, endsItem)) {
    items.push(json.slice(start, end).trim());
    start = end + 1;
  }
  return items.filter(Boolean);
}

/** Well-formed JSON without the whitespace between its tokens. Nothing else about it changes. */
export function compact(json: string): string {
  let kept = '';
  let from = 0;
  for (let at = 0; at < json.length; at++) {
    if (json[at] === '"') {
      at = endOfString(json, at) - 1;
    } else if ((json[at] as string) <= ' ') {
      kept += json.slice(from, at);
      from = at + 1;
    }
  }
  return kept + json.slice(from);
}

const INEXACT = /[:,[]\s*-?(?:[\d.]{16}|[\d.]+[eE])|"\d+"\s*:/;

/** Whether parsing this JSON could round a number, or reorder keys that are numbers. */
export const mayBeInexact = (json: string): boolean => INEXACT.test(json);

// Stands in for each verbatim value while `JSON.stringify` runs. No caller can guess it.
const PLACEHOLDER = randomBytes(12).toString('hex');
let replaced: string[] | undefined;

/** JSON that is passed on as it was written. */
export class Verbatim {
  /**
   * `exact` is the parsed value, given only if parsing lost nothing. Serialising that is quicker than
   * splicing in the text.
   */
  constructor(
    readonly json: string,
    readonly exact?: object,
  ) {}

  toJSON(): unknown {
    if (this.exact) return this.exact;
    return replaced?.push(this.json) ? PLACEHOLDER : JSON.parse(this.json);
  }
}

/** `JSON.stringify` for plain data that may hold `Verbatim` values. */
export function stringify(value: unknown): string {
  if (typeof value === 'string') return JSON.stringify(value);
  const texts: string[] = [];
  replaced = texts;
  try {
    const json = JSON.stringify(value) ?? 'null';
    let next = 0;
    return texts.length === 0 ? json : json.replaceAll(`"${PLACEHOLDER}"`, () => texts[next++] as string);
  } finally {
    replaced = undefined;
  }
}
