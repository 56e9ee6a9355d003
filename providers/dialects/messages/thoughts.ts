// Claude wants the thinking blocks of a tool turn back, unaltered and in their places. Most chat clients
// drop them, so the turn's layout is kept as session data, under the id of its first call.
import {
  Answer,
  type AnswerEvent,
  type AnswerPart,
  parseJson,
  partsOf,
  type Reasoning,
  type UpstreamRequest,
} from '../../../src/core/index.js';
import type { AssistantTurn } from '../common/conversation.js';
import { isThought } from './fields.js';

export type Thought =
  { type: 'thinking'; thinking: string; signature: string } | { type: 'redacted_thinking'; data: string };

/** One block of a turn. Text and calls come back from the client, so only their places are kept. */
export type Slot = Thought | { type: 'text'; length: number } | { type: 'tool_use' };

const MAX_LAYOUT_CHARACTERS = 256 * 1024;

const nameFor = (callId: string) => `thinking ${callId}`;

/** Undefined unless Claude signed it. */
export function thoughtOf({ text, signature }: Reasoning): Thought | undefined {
  if (signature?.dialect !== 'messages') return undefined;
  const { value, isRedacted } = signature;
  return isRedacted
    ? { type: 'redacted_thinking', data: value }
    : { type: 'thinking', thinking: text, signature: value };
}

function slotsOf(part: AnswerPart): Slot | Slot[] {
  if (part.kind === 'text') return { type: 'text', length: part.text.length };
  if (part.kind === 'tool-call') return { type: 'tool_use' };
  return (part.kind === 'reasoning' && thoughtOf(part)) || [];
}

/** Records a reply's layout. Claude refuses a shortened thinking block, so a layout that is too large is not stored. */
export class Layout {
  private answer: Answer | undefined = new Answer();
  private characters = 0;

  add(event: AnswerEvent): void {
    if (event.kind === 'delta') {
      const kind = this.answer?.open?.kind;
      if (kind === 'tool-call') return;
      if (kind === 'reasoning') this.characters += event.text.length;
      if (this.characters > MAX_LAYOUT_CHARACTERS) this.answer = undefined;
    }
    this.answer?.add(event);
  }

  sessionData(): AnswerEvent[] {
    const parts = this.answer?.parts ?? [];
    const [call] = partsOf(parts, 'tool-call');
    const slots = parts.flatMap(slotsOf);
    if (!call || !slots.some(isThought)) return [];
    const text = JSON.stringify(slots);
    return text.length > MAX_LAYOUT_CHARACTERS
      ? []
      : [{ kind: 'session-data', name: nameFor(call.id), text }];
  }
}

export function recall(
  sessionData: UpstreamRequest['sessionData'],
  { calls: [first] }: AssistantTurn,
): Slot[] | undefined {
  const text = first && sessionData.get(nameFor(first.givenId));
  const kept = text && parseJson(text);
  return Array.isArray(kept) ? kept : undefined;
}
