// Edits that make a Messages history acceptable. Each leaves alone the messages that need none.

import { GO_ON } from '../../../../src/core/index.js';
import { unusedId } from '../../common/conversation.js';
import { NO_RESULT_TEXT, OpenCalls, strayResultHeading } from '../../common/open-calls.js';
import { isPacked } from '../../common/signatures.js';
import {
  type Block,
  blocksIn,
  isThought,
  type Message,
  mapBlocks,
  textBlock,
  thoughtFirst,
} from '../fields.js';
import type { Model } from './models.js';

export const withoutThoughts = (messages: readonly Message[]): Message[] =>
  mapBlocks(messages, (blocks) => blocks.filter((block) => !isThought(block)));

/** A history that ends on the assistant's text is a prefill, which must not end in white space. */
export function settleEnding(messages: readonly Message[], takesPrefill: boolean): Message[] {
  const last = messages.at(-1);
  const blocks = blocksIn(last?.content);
  const text = blocks.at(-1)?.text;
  if (last?.role !== 'assistant' || typeof text !== 'string') return [...messages];
  if (!takesPrefill || blocks.some(isThought))
    return [...messages, { role: 'user', content: [textBlock(GO_ON)] }];
  if (text === text.trimEnd()) return [...messages];
  const content = [...blocks.slice(0, -1), { ...blocks.at(-1), text: text.trimEnd() }];
  return [...messages.slice(0, -1), { ...last, content }];
}

/** Each system message joins the user's turn before it, which keeps the prompt cache and the order. */
export function withoutSystemTurns(messages: readonly Message[]): Message[] {
  const kept: Message[] = [];
  // These are the blocks of the last kept turn, if that turn is our own copy and can be added to.
  let joined: Block[] | undefined;
  for (const message of messages) {
    if (message.role !== 'system') {
      kept.push(message);
      joined = undefined;
      continue;
    }
    const said = blocksIn(message.content).filter(({ text }) => typeof text === 'string' && text.trim());
    if (said.length === 0) continue;
    if (!joined) {
      joined = kept.at(-1)?.role === 'user' ? blocksIn(kept.pop()?.content) : [];
      kept.push({ role: 'user', content: joined });
    }
    for (const block of said) joined.push(block);
  }
  return kept;
}

const isBlank = ({ type, text }: Block) => type === 'text' && typeof text === 'string' && text.trim() === '';

/** A system message may be empty, and only set an effort. */
export const withoutBlanks = (messages: readonly Message[]): Message[] =>
  mapBlocks(messages, (blocks) => blocks.filter((block) => !isBlank(block))).filter(
    ({ role, content }) => role === 'system' || blocksIn(content).length > 0,
  );

/** Claude refuses thinking that it did not sign. Other servers sign nothing, and want theirs back. */
export function withOwnThoughts(messages: readonly Message[], { isClaude }: Model): Message[] {
  const isForeign = ({ type, signature }: Block) =>
    type === 'thinking' && (isPacked(signature) || (isClaude && !signature));
  return withoutBlanks(
    mapBlocks(messages, (blocks) => thoughtFirst(blocks.filter((block) => !isForeign(block)))),
  );
}

/** Anthropic wants each call's id to be unique, and made of letters, digits, `_` and `-`. Some servers repeat theirs, even in one turn. */
export function withPortableIds(messages: readonly Message[]): Message[] {
  const used = new Set<string>();
  const open = new OpenCalls<string>();
  const rename = (block: Block): Block => {
    if (block.type === 'tool_result') {
      const id = open.answer(block.tool_use_id) ?? block.tool_use_id;
      return id === block.tool_use_id ? block : { ...block, tool_use_id: id };
    }
    if (block.type !== 'tool_use') return block;
    const id = unusedId(typeof block.id === 'string' ? block.id : '', used);
    open.add(block.id, id);
    return id === block.id ? block : { ...block, id };
  };
  let isAnswered = false;
  return mapBlocks(messages, (blocks, { role }) => {
    if (role === 'assistant' && isAnswered) open.close();
    isAnswered = role !== 'assistant';
    return blocks.map(rename);
  });
}

/** Each call is answered at the head of the next turn. A result whose call is gone becomes text. */
export function withPairedResults(given: readonly Message[]): Message[] {
  const messages = merged(given);
  return messages.flatMap((message, index) => {
    const next = messages[index + 1];
    const calls = callsIn(message);
    if (calls.length > 0 && next?.role !== 'user')
      return [message, { role: 'user', content: calls.map(noResult) }];
    if (message.role !== 'user') return [message];
    return mapBlocks([message], (blocks) => {
      const calls = callsIn(messages[index - 1]);
      if (calls.length === 0 && !blocks.some(({ type }) => type === 'tool_result')) return blocks;
      const open = new OpenCalls<Block>();
      for (const call of calls) open.add(call.id, call);
      const results = new Map<Block, Block>();
      const others: Block[] = [];
      for (const block of blocks) {
        const call = block.type === 'tool_result' && open.answer(block.tool_use_id);
        if (call) results.set(call, block);
        else others.push(block);
      }
      return [...calls.map((call) => results.get(call) ?? noResult(call)), ...others.flatMap(asText)];
    });
  });
}

const callsIn = (message: Message | undefined) =>
  blocksIn(message?.content).filter(({ type }) => type === 'tool_use');

const noResult = ({ id }: Block): Block => ({
  type: 'tool_result',
  tool_use_id: id,
  content: NO_RESULT_TEXT,
});

const asText = (block: Block): Block[] =>
  block.type === 'tool_result'
    ? [
        textBlock(strayResultHeading(block.tool_use_id)),
        ...blocksIn(block.content).filter((inner) => !isBlank(inner)),
      ]
    : [block];

function merged(messages: readonly Message[]): Message[] {
  const runs: Message[][] = [];
  for (const message of messages) {
    const run = runs.at(-1);
    if (run && run[0]?.role === message.role && message.role !== 'system') run.push(message);
    else runs.push([message]);
  }
  return runs.map((run) =>
    run.length > 1
      ? { ...run[0], content: run.flatMap(({ content }) => blocksIn(content)) }
      : (run[0] as Message),
  );
}
