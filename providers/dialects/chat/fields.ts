// Small readers of chat's JSON. They assume nothing of its shape, since callers and servers get it wrong.
import { type Body, isObject, type JsonObject, type Native, objectOr } from '../../../src/core/index.js';

export const LIMIT_FIELDS = ['max_tokens', 'max_completion_tokens'] as const;

/** The names that providers give to the text of a message's thoughts. */
export const THOUGHT_FIELDS = ['reasoning_content', 'reasoning', 'reasoning_text', 'thinking'] as const;

export const native = (value: JsonObject): Native => ({ dialect: 'chat', value });

/** The original JSON of a part or event, if it came in this dialect. */
export const ownOf = (holder: { native?: Native } | undefined): JsonObject | undefined =>
  holder?.native?.dialect === 'chat' ? holder.native.value : undefined;

export const stringOr = (value: unknown): string => (typeof value === 'string' ? value : '');

/** Keeps the object itself if it has none of these fields. */
export function omit(object: JsonObject, names: readonly string[]): JsonObject {
  if (!names.some((name) => name in object)) return object;
  return Object.fromEntries(Object.entries(object).filter(([name]) => !names.includes(name)));
}

export function limitOf(body: Body): number | undefined {
  const limit = body.get('max_completion_tokens') ?? body.get('max_tokens');
  return typeof limit === 'number' ? limit : undefined;
}

export function choicesOf(body: Body): number {
  const n = body.get('n');
  return typeof n === 'number' && n > 1 ? n : 1;
}

export const asksForUsage = (body: Body): boolean =>
  objectOr(body.get('stream_options')).include_usage === true;

/** The text of a message, whichever form its content takes. */
export function textOf(content: unknown): string {
  if (!Array.isArray(content)) return stringOr(content);
  return content.map((part) => stringOr(part?.text)).join('');
}

/** The thoughts in a message or delta. Some providers send the same text twice, so the first field wins. */
export function thoughtsOf(message: JsonObject): string {
  for (const field of THOUGHT_FIELDS) {
    const text = message[field];
    if (typeof text === 'string' && text) return text;
  }
  const { reasoning_details: details, content } = message;
  if (Array.isArray(details)) return details.map((item) => textOf(item?.text ?? item?.summary)).join('');
  return Array.isArray(content) ? content.map((part) => textOf(part?.thinking)).join('') : '';
}

/** Some servers give a call's arguments as an object. */
export const argumentsText = (given: unknown): string =>
  isObject(given) ? JSON.stringify(given) : stringOr(given);

/** The name under which the proxy remembers who made a stored completion. */
export const completionName = (id: string): string => `completion ${id}`;
