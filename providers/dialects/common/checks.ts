import { BadRequest, isObject, type JsonObject } from '../../../src/core/index.js';

function expecting<T>(kind: string, is: (value: unknown) => value is T) {
  return (value: unknown, where: string): T => {
    if (is(value)) return value;
    throw new BadRequest(`"${where}" must be ${kind}.`);
  };
}

export const asObject = expecting<JsonObject>('an object', isObject);
export const asList = expecting<unknown[]>('a list', Array.isArray);
export const asString = expecting('a string', (value) => typeof value === 'string');
export const asNumber = expecting('a number', (value): value is number => Number.isFinite(value));

/** To OpenAI, a field that is null is a field left out. */
export function optional<T>(
  read: (value: unknown, where: string) => T,
  value: unknown,
  where: string,
): T | undefined {
  return value === undefined || value === null ? undefined : read(value, where);
}

/** A caller's value, shortened and quoted for an error message. */
export const quoted = (word: unknown): string =>
  JSON.stringify(typeof word === 'string' ? word.slice(0, 64) : null);
