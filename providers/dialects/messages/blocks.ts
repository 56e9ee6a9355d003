// The parts of a prompt as content blocks.
import { type CacheMark, type Media, partsOf, textIn } from '../../../src/core/index.js';
import {
  type AssistantTurn,
  type Content,
  isBlank,
  type PairedCall,
  type UserTurn,
} from '../common/conversation.js';
import { type Block, isThought, textBlock, thoughtFirst } from './fields.js';
import type { Model } from './target/models.js';
import { type Slot, thoughtOf } from './thoughts.js';

const IMAGE_TYPES = new Set(['image/jpeg', 'image/png', 'image/gif', 'image/webp']);

export function takesMedia({ type, url }: Media, model: Model): boolean {
  if (url && model.isClaude && !/^https:/i.test(url)) return false;
  return IMAGE_TYPES.has(type) || type === 'application/pdf' || (type.startsWith('text/') && !url);
}

export const marked = (cache: CacheMark | undefined) =>
  cache && { cache_control: { type: 'ephemeral', ...cache } };

function withMark(block: Block, cache: CacheMark | undefined): Block {
  return cache ? Object.assign(block, marked(cache)) : block;
}

const unmarkedBlock = (part: Content): Block =>
  part.kind === 'text' ? textBlock(part.text) : mediaBlock(part);

export const contentBlock = (part: Content): Block => withMark(unmarkedBlock(part), part.cache);

/** Results must lead the turn. */
export function userContent({ answers, parts }: UserTurn): Block[] {
  const blocks = answers.map(resultBlock);
  for (const part of parts) blocks.push(contentBlock(part));
  return blocks;
}

/** The turn's blocks, in Claude's original order if that was stored and the client has not changed the turn. */
export function assistantContent({ parts, calls }: AssistantTurn, slots: Slot[] | undefined): Block[] {
  const blocks: Block[] = [];
  for (const part of parts) {
    const block =
      part.kind === 'reasoning'
        ? thoughtOf(part)
        : part.kind === 'text'
          ? contentBlock(part)
          : useBlock(part);
    if (block) blocks.push(block);
  }
  if (!slots) return thoughtFirst(blocks);
  const said = textIn(parts);
  const length = slots.reduce((sum, slot) => sum + (slot.type === 'text' ? slot.length : 0), 0);
  if (length !== said.length || slots.filter(({ type }) => type === 'tool_use').length !== calls.length)
    return [...slots.filter(isThought), ...blocks.filter((block) => !isThought(block))];
  let [at, used] = [0, 0];
  return slots.flatMap<Block>((slot) => {
    if (slot.type === 'tool_use') return useBlock(calls[used++] as PairedCall);
    if (slot.type !== 'text') return slot;
    const text = said.slice(at, at + slot.length);
    at += slot.length;
    const cache = at === length ? partsOf(parts, 'text').at(-1)?.cache : undefined;
    return text.trim() ? contentBlock({ kind: 'text', text, cache }) : [];
  });
}

function useBlock({ id, name, args, cache }: PairedCall): Block {
  return withMark({ type: 'tool_use', id, name, input: args.exact ?? args }, cache);
}

/** Anthropic takes a cache mark on a result but not inside it, and refuses `is_error` on an empty result. */
function resultBlock({ id, result: { parts, isError, cache } }: PairedCall): Block {
  const blocks = parts.filter((part) => !isBlank(part)).map(unmarkedBlock);
  const only = blocks[0];
  const content = blocks.length > 1 || (only && only.type !== 'text') ? blocks : only?.text;
  const block: Block = { type: 'tool_result', tool_use_id: id, content };
  if (isError && only) block.is_error = true;
  return withMark(block, cache ?? parts.findLast((part) => part.cache)?.cache);
}

function mediaBlock({ type, url, data, name }: Media): Block {
  const source = url === undefined ? { type: 'base64', media_type: type, data } : { type: 'url', url };
  if (type.startsWith('image/')) return { type: 'image', source };
  const title = name || undefined;
  if (url !== undefined || type === 'application/pdf') return { type: 'document', source, title };
  const text = Buffer.from(data, 'base64').toString();
  return { type: 'document', source: { type: 'text', media_type: 'text/plain', data: text }, title };
}
