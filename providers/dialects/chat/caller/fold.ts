import { isObject, type JsonObject, objectsIn } from '../../../../src/core/index.js';
import { omit } from '../fields.js';

/** The fields whose text comes in pieces. Any other string is repeated whole. */
const STREAMED = /^(?:content|refusal|reasoning\w*|thinking|text|summary|arguments|input|data|transcript)$/;

/** The whole choices that these chunks' choices add up to, in order. */
export function foldChoices(pieces: readonly JsonObject[]): JsonObject[] {
  return foldByIndex(pieces)
    .sort((one, other) => Number(one.index) - Number(other.index))
    .map(({ index, delta, ...rest }) => {
      const message = { role: 'assistant', content: null, ...(delta as JsonObject) };
      const calls = foldByIndex(objectsIn((delta as JsonObject).tool_calls));
      const tool_calls = calls.length > 0 ? calls.map((call) => omit(call, ['index'])) : undefined;
      return { index, message: { ...message, tool_calls }, logprobs: null, ...rest };
    });
}

function foldByIndex(pieces: readonly JsonObject[]): JsonObject[] {
  const folded = new Map<unknown, JsonObject>();
  for (const piece of pieces) folded.set(piece.index, add(folded.get(piece.index), piece));
  return [...folded.values()];
}

/** Adds a piece to `sum`. Objects and lists are copied into it, so the pieces stay unchanged. */
function add(sum: JsonObject = Object.create(null), piece: JsonObject): JsonObject {
  for (const [name, value] of Object.entries(piece)) {
    const before = sum[name];
    if (isObject(value)) sum[name] = add(isObject(before) ? before : undefined, value);
    else if (Array.isArray(value) && Array.isArray(before)) for (const item of value) before.push(item);
    else if (Array.isArray(value)) sum[name] = [...value];
    else if (typeof before === 'string' && STREAMED.test(name)) sum[name] = before + (value ?? '');
    else if (value !== undefined) sum[name] = value ?? before ?? null;
  }
  return sum;
}
