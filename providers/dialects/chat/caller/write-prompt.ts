import {
  type Body,
  type Format,
  type JsonObject,
  type Media,
  type Part,
  type Prompt,
  partsOf,
  type ToolCall,
  type Turn,
  textIn,
} from '../../../../src/core/index.js';
import { urlOf } from '../../common/media.js';
import { portableId } from '../../common/names.js';
import { limitOf, ownOf } from '../fields.js';
import { signedCallFields, signedFields } from '../signatures.js';
import { readFormat } from './read-options.js';

export function writePrompt({ turns, options: { maxTokens, format } }: Prompt, base: Body): Body {
  const edits: JsonObject = { messages: turns.flatMap((turn) => ownOf(turn) ?? messagesOf(turn)) };
  if (maxTokens !== limitOf(base)) {
    const name = base.get('max_completion_tokens') ? 'max_completion_tokens' : 'max_tokens';
    Object.assign(edits, { max_tokens: undefined, max_completion_tokens: undefined, [name]: maxTokens });
  }
  if (JSON.stringify(format) !== JSON.stringify(readFormat(base))) edits.response_format = formatOf(format);
  return base.with(edits);
}

export function formatOf(format: Format | undefined): JsonObject | undefined {
  if (!format?.schema) return format && { type: 'json_object' };
  const { name = 'answer', schema, strict } = format;
  return { type: 'json_schema', json_schema: { name, schema, strict: strict || undefined } };
}

/** Writes a turn as messages. Each tool result is a message of its own. */
export function messagesOf({ role, parts, name }: Turn): JsonObject[] {
  if (role === 'assistant') return [{ ...assistantMessage(parts), name }];
  const results = partsOf(parts, 'tool-result').map(({ id, parts }) => ({
    role: 'tool',
    tool_call_id: id,
    content: contentOf(parts),
  }));
  const content = contentOf(parts);
  if (results.length > 0 && content === '') return results;
  return [...results, { role: role === 'system' ? role : 'user', content, name }];
}

function assistantMessage(parts: readonly Part[]): JsonObject {
  const calls = parts.flatMap((part, at) => {
    if (part.kind !== 'tool-call') return [];
    const before = parts[at - 1];
    const signature = before?.kind === 'reasoning' ? before.signature : undefined;
    const own = ownOf(part);
    // A call from a reply has a `native` too, but it holds only the unknown fields, so that call is written anew.
    const call = own?.function || own?.custom ? own : callOf(part, part.id || portableId(part.text, `${at}`));
    return { ...call, ...(signature?.dialect === 'gemini' && signedCallFields(signature.value)) };
  });
  const thoughts = partsOf(parts, 'reasoning');
  return {
    role: 'assistant',
    content: textIn(parts) || (calls.length > 0 ? null : ''),
    ...(thoughts.some(({ text }) => text) && {
      reasoning_content: thoughts.map(({ text }) => text).join(''),
    }),
    ...signedFields(thoughts),
    ...(calls.length > 0 && { tool_calls: calls }),
  };
}

function callOf({ name, text, isFreeform }: ToolCall, id: string): JsonObject {
  if (isFreeform) return { id, type: 'custom', custom: { name, input: text } };
  return { id, type: 'function', function: { name, arguments: text || '{}' } };
}

/** Plain text is one string, which every server takes. */
function contentOf(parts: readonly Part[]): string | JsonObject[] {
  if (parts.every((part) => part.kind === 'tool-result' || (part.kind === 'text' && !part.cache)))
    return textIn(parts, '\n\n');
  return parts.flatMap<JsonObject>((part) => {
    if (part.kind !== 'text' && part.kind !== 'media') return (part.kind === 'opaque' && ownOf(part)) || [];
    const written = ownOf(part) ?? (part.kind === 'text' ? { type: 'text', text: part.text } : mediaOf(part));
    return part.cache && !ownOf(part) ? { ...written, cache_control: part.cache } : written;
  });
}

function mediaOf(media: Media): JsonObject {
  const { type, name, detail, data } = media;
  const [kind, subtype] = type.split('/');
  if (kind === 'image') return { type: 'image_url', image_url: { url: urlOf(media), detail } };
  if (kind === 'audio')
    return { type: 'input_audio', input_audio: { data, format: subtype === 'mpeg' ? 'mp3' : subtype } };
  return { type: 'file', file: { filename: name ?? `file.${subtype}`, file_data: urlOf(media) } };
}
