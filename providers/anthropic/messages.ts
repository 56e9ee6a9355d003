import type {
  Base64ImageSource,
  ContentBlockParam,
  DocumentBlockParam,
  ImageBlockParam,
  TextBlockParam,
} from '@anthropic-ai/sdk/resources/messages';
import type { CacheMark, Media, Part, Text } from '../common/parts.js';
import { type AssistantTurn, type Exchange, isBlank, type UserTurn } from '../common/turns.js';
import type { Model } from './models.js';
import { isThought, type Slot } from './thoughts.js';

const IMAGE_TYPES = new Set(['image/jpeg', 'image/png', 'image/gif', 'image/webp']);

export function takesMedia({ type, url }: Media, model: Model): boolean {
  if (url && model.isClaude && !/^https:/i.test(url)) return false;
  return IMAGE_TYPES.has(type) || type === 'application/pdf' || (type.startsWith('text/') && !url);
}

export const marked = (cache: CacheMark | undefined) =>
  cache && { cache_control: { type: 'ephemeral' as const, ...cache } };

export const textBlock = ({ text, cache }: Text): TextBlockParam => ({
  type: 'text',
  text,
  ...marked(cache),
});

/** Results must lead the turn. */
export function userContent({ answers, parts }: UserTurn): ContentBlockParam[] {
  return [...answers.map(resultBlock), ...parts.map(partBlock)];
}

/** The turn as Claude laid it out, if it is still the same turn. Otherwise any thoughts go first. */
export function assistantContent({ parts, calls }: AssistantTurn, slots: Slot[]): ContentBlockParam[] {
  const uses = calls.map(useBlock);
  const said = parts.map(({ text }) => text).join('');
  const length = slots.reduce((sum, slot) => sum + (slot.type === 'text' ? slot.length : 0), 0);
  const places = slots.filter(({ type }) => type === 'tool_use').length;
  if (slots.length === 0 || length !== said.length || places !== uses.length) {
    return [...slots.filter(isThought), ...parts.map(textBlock), ...uses];
  }
  let [at, used] = [0, 0];
  return slots.flatMap((slot): ContentBlockParam[] => {
    if (slot.type === 'tool_use') return [uses[used++] as ContentBlockParam];
    if (slot.type !== 'text') return [slot];
    const text = said.slice(at, at + slot.length);
    at += slot.length;
    const cache = at === length ? parts.at(-1)?.cache : undefined;
    return text.trim() ? [textBlock({ kind: 'text', text, cache })] : [];
  });
}

function useBlock({ id, name, args, cache }: Exchange): ContentBlockParam {
  return { type: 'tool_use', id, name, input: args, ...marked(cache) };
}

/** A cache mark may sit on the result, but not inside it. */
function resultBlock({ id, result }: Exchange): ContentBlockParam {
  const blocks = result
    .filter((part) => !isBlank(part))
    .map((part) => partBlock({ ...part, cache: undefined }));
  const [only] = blocks;
  const content = blocks.length > 1 || (only && only.type !== 'text') ? blocks : only?.text;
  return {
    type: 'tool_result',
    tool_use_id: id,
    content,
    ...marked(result.findLast(({ cache }) => cache)?.cache),
  };
}

function partBlock(part: Part): TextBlockParam | ImageBlockParam | DocumentBlockParam {
  return part.kind === 'text' ? textBlock(part) : { ...mediaBlock(part), ...marked(part.cache) };
}

function mediaBlock({ type, url, data, name }: Media): ImageBlockParam | DocumentBlockParam {
  const title = name || undefined;
  const isImage = type.startsWith('image/');
  if (url !== undefined) {
    const source = { type: 'url', url } as const;
    return isImage ? { type: 'image', source } : { type: 'document', source, title };
  }
  if (isImage) {
    return {
      type: 'image',
      source: { type: 'base64', media_type: type as Base64ImageSource['media_type'], data },
    };
  }
  if (type === 'application/pdf')
    return { type: 'document', source: { type: 'base64', media_type: type, data }, title };
  const text = Buffer.from(data, 'base64').toString();
  return { type: 'document', source: { type: 'text', media_type: 'text/plain', data: text }, title };
}
