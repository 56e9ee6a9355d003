import type { RedactedThinkingBlockParam, ThinkingBlockParam } from '@anthropic-ai/sdk/resources/messages';
import { isObject, parseJson, type SessionStore } from '../../src/core/index.js';
import type { AssistantTurn } from '../common/turns.js';

// Claude wants the thinking blocks of a tool turn back, unaltered and in their places. Most clients
// drop them, so they are noted under the id of the turn's first call.

export type Thought = ThinkingBlockParam | RedactedThinkingBlockParam;

/** One block of a turn. Text and calls come back from the client, so only their places are kept. */
export type Slot = Thought | { type: 'text'; length: number } | { type: 'tool_use' };

export const MAX_NOTE_CHARACTERS = 256 * 1024;

const noteName = (callId: string) => `thinking ${callId}`;

export function isThought(block: unknown): block is Thought {
  if (!isObject(block)) return false;
  if (block.type === 'redacted_thinking') return typeof block.data === 'string';
  const { type, thinking, signature } = block;
  return (
    type === 'thinking' && typeof thinking === 'string' && typeof signature === 'string' && signature !== ''
  );
}

/** SessionStore a turn's thoughts, and gives the fields that carry them through a client which keeps everything. */
export function remember(
  sessionData: SessionStore,
  callId: string | undefined,
  slots: Slot[],
): { thinking_blocks?: Thought[] } {
  const thoughts = slots.filter(isThought);
  if (callId === undefined || thoughts.length === 0) return {};
  const note = JSON.stringify(slots.filter((slot) => slot.type !== 'thinking' || isThought(slot)));
  if (note.length <= MAX_NOTE_CHARACTERS) sessionData.set(noteName(callId), note);
  return { thinking_blocks: thoughts };
}

/** The layout of a turn that had thoughts, or nothing. An empty `thinking_blocks` asks for none. */
export function recall(sessionData: SessionStore, { calls: [first], thinkingBlocks }: AssistantTurn): Slot[] {
  const given = Array.isArray(thinkingBlocks) ? thinkingBlocks : undefined;
  if (given?.length === 0) return [];
  const note = first && sessionData.get(noteName(first.givenId));
  const noted = note && parseJson(note);
  return Array.isArray(noted) ? noted : (given ?? []).filter(isThought).map(bare);
}

export function bare(thought: Thought): Thought {
  return thought.type === 'thinking'
    ? { type: 'thinking', thinking: thought.thinking, signature: thought.signature }
    : { type: 'redacted_thinking', data: thought.data };
}
