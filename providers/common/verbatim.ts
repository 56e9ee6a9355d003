import { Body, isObject } from '../../src/core/index.js';

/** JSON that is passed on as it was written. Parsing would round its big integers and reorder numeric keys. */
export class Verbatim {
  constructor(readonly json: string) {}
}

/** `JSON.stringify` for plain data that may hold `Verbatim` values. */
export function stringify(value: unknown): string {
  if (value instanceof Verbatim) return value.json;
  if (Array.isArray(value)) return `[${value.map(stringify).join(',')}]`;
  if (!isObject(value)) return JSON.stringify(value) ?? 'null';
  const members = Object.entries(value)
    .filter(([, member]) => member !== undefined)
    .map(([name, member]) => `${JSON.stringify(name)}:${stringify(member)}`);
  return `{${members.join(',')}}`;
}

/** The text of the value that these names lead to, in an object's valid JSON. */
export function textAt(json: string | undefined, ...names: string[]): string | undefined {
  const step = (text: string | undefined, name: string) => text && Body.parse(Buffer.from(text)).raw(name);
  return names.reduce(step, json);
}

/** The text of each item, in a list's valid JSON. */
export function itemsOf(json: string): string[] {
  const items: string[] = [];
  const nesting = new Nesting();
  let start = 1;
  for (let at = 0; at < json.length; at++) {
    const char = json[at] as string;
    nesting.read(char);
    if (nesting.depth === 0 || (nesting.depth === 1 && char === ',' && !nesting.inString)) {
      items.push(json.slice(start, at).trim());
      start = at + 1;
    }
  }
  return items.filter(Boolean);
}

/** Follows JSON a character at a time, to tell how deep it is. */
export class Nesting {
  depth = 0;
  inString = false;
  private escaped = false;

  read(char: string): void {
    if (this.escaped) this.escaped = false;
    else if (char === '"') this.inString = !this.inString;
    else if (this.inString) this.escaped = char === '\\';
    else if (char === '{' || char === '[') this.depth++;
    else if (char === '}' || char === ']') this.depth--;
  }
}
