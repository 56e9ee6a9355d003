// A model's reply in no dialect's shape: as events, and as the answer that they add up to.
import type { Usage } from './call.js';
import type { RawError } from './failure.js';
import type { Finish } from './outcomes.js';
import type { Native, Opaque, Reasoning, Signature, Text, ToolCall } from './prompt.js';

export type AnswerPart = Text | Reasoning | ToolCall | Opaque;

/**
 * A reply is `start`, then parts, then `finish`. A part is `open`, its `delta`s and `close`, and parts
 * never overlap. The other events may come anywhere.
 */
export type AnswerEvent =
  /** `native` is the reply's own envelope. */
  | { kind: 'start'; id?: string; model?: string; native?: Native }
  /** The part's `text` is empty. */
  | { kind: 'open'; part: AnswerPart }
  | { kind: 'delta'; text: string }
  /** `native` is the finished part, and replaces the one that it opened with. */
  | { kind: 'close'; signature?: Signature; native?: Native }
  /**
   * What only its own dialect has, such as log probabilities or citations. `isOutput` marks what is an
   * answer in itself, such as audio or another choice: it commits the stream, and no rescue edits it.
   */
  | { kind: 'extra'; native: Native; isOutput?: boolean }
  /** The model is at work, with nothing to show. It puts off a timeout, and commits nothing. */
  | { kind: 'alive' }
  /** The whole count so far. `isUnasked` hides a frame that holds nothing else: we asked for it, and the caller did not. */
  | { kind: 'usage'; usage: Usage; isUnasked?: boolean }
  /** Something for the conversation's next turn to find in its session data. */
  | { kind: 'session-data'; name: string; text: string }
  /** The name of something that only the account that made it can use again. */
  | { kind: 'reference'; name: string }
  /** A JSON reply, mended, to send in place of its bytes. */
  | { kind: 'mended'; json: string }
  /**
   * `native` is the dialect's own account of it, and `explanation` the provider's words for a filter. `isLoop` says
   * that the server stopped the model for repeating itself.
   */
  | { kind: 'finish'; reason: Finish; native?: Native; explanation?: string; isLoop?: boolean }
  /** The last frame of a stream, finished or not. */
  | { kind: 'end' }
  /** With no `error`, the provider reported one, and the frame's text is for the classifier. */
  | { kind: 'error'; error?: RawError };

export type EventOf<K extends AnswerEvent['kind']> = Extract<AnswerEvent, { kind: K }>;

/** One event of a stream, or all of a JSON reply, with what it means. */
export interface Frame {
  readonly events: readonly AnswerEvent[];
  /** A stream event's bytes, a character each, where they can go to the caller as they are. */
  readonly raw?: string;
  /** A JSON reply's bytes, where they can go to the caller as they are. */
  readonly bytes?: Buffer;
  /** Its data, where that was parsed. */
  readonly json?: unknown;
}

/** Folds events into an answer. */
export class Answer {
  start: EventOf<'start'> | undefined;
  readonly parts: AnswerPart[] = [];
  readonly extras: EventOf<'extra'>[] = [];
  finish: EventOf<'finish'> | undefined;
  usage: Usage | undefined;
  /** The last part, until it closes. */
  open: AnswerPart | undefined;

  static of(events: Iterable<AnswerEvent>): Answer {
    const answer = new Answer();
    for (const event of events) answer.add(event);
    return answer;
  }

  add(event: AnswerEvent): void {
    const { open } = this;
    switch (event.kind) {
      case 'delta':
        if (open && open.kind !== 'opaque') (open as { text: string }).text += event.text;
        break;
      case 'open':
        this.open = { ...event.part };
        this.parts.push(this.open);
        break;
      case 'close':
        if (open && event.signature) Object.assign(open, { signature: event.signature });
        if (open && event.native) Object.assign(open, { native: event.native });
        this.open = undefined;
        break;
      case 'start':
        this.start ??= event;
        break;
      case 'extra':
        this.extras.push(event);
        break;
      case 'usage':
        this.usage = event.usage;
        break;
      case 'finish':
        this.finish = event;
    }
  }
}

/** The events that tell a finished part. */
export function eventsOf(part: AnswerPart): AnswerEvent[] {
  if (part.kind === 'opaque')
    return [
      { kind: 'open', part },
      { kind: 'close', native: part.native },
    ];
  const signature = part.kind === 'reasoning' ? part.signature : undefined;
  return [
    { kind: 'open', part: { ...part, text: '' } },
    ...(part.text ? [{ kind: 'delta', text: part.text } as const] : []),
    { kind: 'close', signature, native: part.native },
  ];
}
