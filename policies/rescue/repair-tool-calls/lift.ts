import {
  type AnswerSoFar,
  Body,
  type Head,
  headAt,
  isObject,
  leakIn,
  OPENING,
  parseJson,
  partsOf,
  Quoting,
  splitThoughts,
  WRAPPER_END,
} from '../../../src/core/index.js';
import { mendObject } from './mend.js';

const NAME = /["']?name["']?\s{0,8}:\s{0,8}["']([^"']{1,128})["']/;

/** Each tool's schema, by its name. */
export type Tools = ReadonlyMap<string, unknown>;

interface Written {
  name: string;
  /** The arguments as JSON, or undefined if they could not be read whole. */
  arguments: string | undefined;
}

interface Lifted {
  text: string;
  calls: Written[];
}

/** Separates the tool calls that a model wrote as markup from its text. Undefined if it leaked none. */
export function lift({ text, parts }: AnswerSoFar, tools: Tools): Lifted | undefined {
  const isOffered = (name: string) => tools.has(name);
  const { thoughts: inline, content } = splitThoughts(text);
  if (leakIn(content, isOffered)) {
    const lifted = liftFrom(content, tools);
    return { ...lifted, text: text.slice(0, text.length - content.length) + lifted.text };
  }
  const thoughts = [...partsOf(parts, 'reasoning').map((part) => part.text), inline].join('');
  return leakIn(thoughts, isOffered, content.trim() !== '') && { ...liftFrom(thoughts, tools), text };
}

/** A call that is quoted, or is to an unknown tool, stays text. */
function liftFrom(whole: string, tools: Tools): Lifted {
  const quoting = new Quoting();
  const calls: Written[] = [];
  let text = '';
  let from = 0;
  const keepUntil = (end: number) => {
    const piece = whole.slice(from, end);
    from = end;
    if (calls.length > 0 && piece.trim() === '') return;
    quoting.read(piece);
    text += piece;
  };
  for (const { index } of whole.matchAll(OPENING)) {
    if (index < from) continue;
    keepUntil(index);
    const head = quoting.place() === 'quoted' ? undefined : headAt(whole, index);
    if (!head || (head.name !== undefined && !tools.has(head.name))) continue;
    const rest = whole.slice(head.end);
    const end = head.markup.end.exec(rest);
    const call = read(head, end ? rest.slice(0, end.index).trim() : undefined, tools);
    if (!call || !tools.has(call.name)) continue;
    calls.push(call);
    from = end ? head.end + end.index + end[0].length : whole.length;
    from += WRAPPER_END.exec(whole.slice(from))?.[0].length ?? 0;
  }
  keepUntil(whole.length);
  return { text, calls };
}

/** `body` is undefined if the call never ends. */
function read({ markup, name = '' }: Head, body: string | undefined, tools: Tools): Written | undefined {
  if (body === undefined) return { name, arguments: undefined };
  if (markup.body === 'call') return readCall(body);
  if (markup.body === 'arguments') return { name, arguments: body === '' ? '{}' : mendObject(body) };
  return { name, arguments: taggedArguments(body, markup.body, tools.get(name)) };
}

/** Reads `{"name": "book", "arguments": {}}`. */
function readCall(body: string): Written | undefined {
  const json = mendObject(body);
  if (json === undefined) {
    const name = NAME.exec(body)?.[1];
    return name === undefined ? undefined : { name, arguments: undefined };
  }
  const call = Body.parse(Buffer.from(json));
  const name = call.get('name');
  if (typeof name !== 'string') return undefined;
  const given = call.raw('arguments') ?? call.raw('parameters');
  return { name, arguments: given ?? (call.names().length === 1 ? '{}' : undefined) };
}

/** Reads tags such as `<parameter=city>Oslo</parameter>`, where only the schema tells a string from a number. */
function taggedArguments(body: string, tag: RegExp, schema: unknown): string | undefined {
  const properties = isObject(schema) && isObject(schema.properties) ? schema.properties : {};
  const members: string[] = [];
  for (let rest = body; rest !== ''; ) {
    tag.lastIndex = 0;
    const match = tag.exec(rest);
    if (!match) return undefined;
    const [all, name = '', given = ''] = match;
    // Some models put a value on lines of its own.
    const value = given.startsWith('\n') ? given.replace(/^\n|\n$/g, '') : given;
    const property = properties[name];
    const isText = (isObject(property) && property.type === 'string') || parseJson(value) === undefined;
    members.push(`${JSON.stringify(name)}:${isText ? JSON.stringify(value) : value}`);
    rest = rest.slice(all.length).trimStart();
  }
  return `{${members.join(',')}}`;
}
