import { objectsIn } from '../../../src/core/index.js';

const TEXT_TYPES = new Set<unknown>(['text', 'input_text']);

/** A list of nothing but text, as one string. Any other content stays, and so does a list with a cache mark. */
export function textAsString(content: unknown): unknown {
  const parts = objectsIn(content);
  const isText = parts.every(({ type, cache_control }) => TEXT_TYPES.has(type) && !cache_control);
  return parts.length > 0 && isText ? parts.map(({ text }) => text).join('\n\n') : content;
}
