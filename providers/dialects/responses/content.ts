// Writes neutral content in this dialect, for a caller's edited history and for a target alike.
import { type Format, type JsonObject, type Media, type Text, textIn } from '../../../src/core/index.js';
import { urlOf } from '../common/media.js';

export function inputPart(part: Text | Media): JsonObject {
  if (part.kind === 'text') return { type: 'input_text', text: part.text };
  const { type, name, url, data, detail } = part;
  if (type.startsWith('image/'))
    return { type: 'input_image', image_url: urlOf(part), detail: detail ?? 'auto' };
  if (url !== undefined) return { type: 'input_file', file_url: url };
  if (type.startsWith('text/')) return { type: 'input_text', text: Buffer.from(data, 'base64').toString() };
  const filename = name ?? (type === 'application/pdf' ? 'document.pdf' : 'file');
  return { type: 'input_file', filename, file_data: urlOf(part) };
}

/** Some servers take only a string, so a result is one where it can be. */
export const resultOutput = (parts: readonly (Text | Media)[]): string | JsonObject[] =>
  parts.every(({ kind }) => kind === 'text') ? textIn(parts, '\n') : parts.map(inputPart);

export const assistantMessage = (text: string, phase?: unknown): JsonObject => ({
  role: 'assistant',
  content: text,
  ...(typeof phase === 'string' && { phase }),
});

/** The item has no id, since OpenAI would then require the id of the item after it too. */
export const reasoningItem = (text: string, sealed: string): JsonObject => ({
  type: 'reasoning',
  summary: text ? [{ type: 'summary_text', text }] : [],
  encrypted_content: sealed,
});

export const formatOf = ({ schema, name = 'answer', strict = false }: Format): JsonObject =>
  schema ? { type: 'json_schema', name, schema, strict } : { type: 'json_object' };
