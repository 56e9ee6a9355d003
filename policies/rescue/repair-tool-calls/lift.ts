import { Body, isObject, parseJson } from '../../../src/core/index.js';
import { mendObject } from './mend.js';

export const OPEN = '<tool_call>';
const CLOSE = '</tool_call>';
const NAME = /["']?name["']?\s{0,8}:\s{0,8}["']([^"']{1,128})["']/;
const ASIDE = /```|<\/?(?:think|thinking|thought|reasoning)>/g;
const FUNCTION = /^<function=([^>]{1,128})>/;

/** Each tool's schema, by its name. */
export type Tools = ReadonlyMap<string, unknown>;

interface Written {
  name: string;
  /** The arguments as JSON, or undefined if they could not be read whole. */
  arguments: string | undefined;
}

/**
 * Separates the tool calls that a model wrote in its text from the rest of that text. A call to an unknown
 * tool stays text.
 */
export function lift(whole: string, tools: Tools): { text: string; calls: Written[] } {
  const [first = '', ...blocks] = whole.split(OPEN);
  const calls: Written[] = [];
  let text = first;
  let aside = asideAfter(first, undefined);
  for (const block of blocks) {
    const end = block.indexOf(CLOSE);
    const call = aside ? undefined : read((end < 0 ? block : block.slice(0, end)).trim(), tools);
    const isLifted = call !== undefined && tools.has(call.name);
    const rest = !isLifted ? OPEN + block : end < 0 ? '' : block.slice(end + CLOSE.length);
    if (isLifted) calls.push(call);
    if (rest.trim() !== '') text += rest;
    aside = asideAfter(rest, aside);
  }
  return { text, calls };
}

/**
 * The mark that would close the thought or code block that is open at the end of `text`. A tool call inside
 * one is only being talked about.
 */
function asideAfter(text: string, before: string | undefined): string | undefined {
  let closer = before;
  for (const [mark] of text.matchAll(ASIDE)) {
    if (mark === closer) closer = undefined;
    else if (!mark.startsWith('</')) closer ??= mark.replace('<', '</');
  }
  return closer;
}

function read(block: string, tools: Tools): Written | undefined {
  const tagged = FUNCTION.exec(block)?.[1];
  if (tagged) return { name: tagged, arguments: taggedArguments(block, tools.get(tagged)) };
  const json = mendObject(block);
  if (json === undefined) {
    const name = NAME.exec(block)?.[1];
    return name === undefined ? undefined : { name, arguments: undefined };
  }
  const call = Body.parse(Buffer.from(json));
  const name = call.get('name');
  if (typeof name !== 'string') return undefined;
  const given = call.raw('arguments') ?? call.raw('parameters');
  return { name, arguments: given ?? (call.names().length === 1 ? '{}' : undefined) };
}

/** Reads `<parameter=city>Oslo</parameter>`, where only the schema tells a string from a number. */
function taggedArguments(block: string, schema: unknown): string | undefined {
  if (!block.endsWith('</function>')) return undefined;
  const properties = isObject(schema) && isObject(schema.properties) ? schema.properties : {};
  const members: string[] = [];
  for (const parameter of block.split('<parameter=').slice(1)) {
    const start = parameter.indexOf('>');
    const end = parameter.lastIndexOf('</parameter>');
    if (end < start) return undefined;
    const name = parameter.slice(0, start);
    const value = parameter.slice(start + 1, end).replace(/^\n|\n$/g, '');
    const property = properties[name];
    const isText = (isObject(property) && property.type === 'string') || parseJson(value) === undefined;
    members.push(`${JSON.stringify(name)}:${isText ? JSON.stringify(value) : value}`);
  }
  return `{${members.join(',')}}`;
}
