// A custom tool takes free text. A dialect that has no such tools is offered a function of one string instead.
import { isObject, type JsonObject, parseArguments } from '../../../src/core/index.js';

export const FREE_TEXT_SCHEMA: JsonObject = {
  type: 'object',
  properties: { input: { type: 'string', description: 'The whole input, as plain text.' } },
  required: ['input'],
  additionalProperties: false,
};

/** A tool's description, followed by its grammar, which another vendor can read but not enforce. */
export function describeTool(description: unknown, { syntax, definition }: JsonObject): string | undefined {
  const grammar = definition && `The input must follow this ${syntax} grammar:\n${definition}`;
  return [description, grammar].filter((text) => text && typeof text === 'string').join('\n\n') || undefined;
}

export const wrapInput = (input: string): string => JSON.stringify({ input });

/** The free text in the function's arguments. Models sometimes misname its field, or write the text with no wrapping. */
export function unwrapInput(text: string): string {
  const args = parseArguments(text);
  const values = isObject(args) ? Object.values(args) : [args];
  const input =
    isObject(args) && typeof args.input === 'string' ? args.input : values.length === 1 && values[0];
  return typeof input === 'string' ? input : text;
}
