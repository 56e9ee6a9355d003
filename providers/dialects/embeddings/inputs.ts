import type { Body } from '../../../src/core/index.js';

/** A list of numbers is one input, already in tokens. */
export function inputsOf(body: Body): unknown[] {
  const input = body.get('input');
  return Array.isArray(input) && typeof input[0] !== 'number' ? input : [input];
}
