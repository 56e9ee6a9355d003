import { BadRequest, digest } from '../../../src/core/index.js';

/** A model's name as one segment of a path. It may come from a caller, and must not lead anywhere else. */
export function pathSegment(model: string): string {
  if (/^\.{0,2}$|\p{Surrogate}/u.test(model)) throw new BadRequest('"model" is not a usable model name.');
  return encodeURIComponent(model);
}

/** Nine letters and digits, which every provider takes as a tool call's id. Hashed, since long ids share prefixes. */
export function portableId(...parts: string[]): string {
  const number = BigInt(`0x${digest(...parts).slice(0, 24)}`);
  return number.toString(36).padStart(9, '0').slice(-9);
}

export const camelCase = (name: string): string =>
  name.replace(/(?<=[a-z])_([a-z])/g, (_, letter: string) => letter.toUpperCase());
