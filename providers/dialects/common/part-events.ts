import {
  type AnswerEvent,
  type AnswerPart,
  detected,
  type EventOf,
  Nesting,
  textPart,
} from '../../../src/core/index.js';

const MAX_PARTS = 10_000;
const MAX_WAITING_CHARACTERS = 32 * 2 ** 20;

export const ALIVE: AnswerEvent = { kind: 'alive' };
export const END: AnswerEvent = { kind: 'end' };
/** The provider reported an error in this frame. */
export const REPORTED: AnswerEvent = { kind: 'error' };

/** The provider answered 200, yet gave no usable answer. Another try may. */
export const failed = (message: string): AnswerEvent => ({
  kind: 'error',
  error: detected('server_error', message),
});

const LATE_ARGUMENTS: AnswerEvent = {
  kind: 'error',
  error: {
    kind: 'detected',
    reason: 'malformed_tool_call',
    message: "A tool call's arguments went on after they had ended.",
    isModelsOwn: true,
  },
};

type Ending = Omit<EventOf<'close'>, 'kind'>;

interface Waiting {
  readonly part: AnswerPart;
  text: string;
  ending?: Ending;
}

/**
 * Collects a reader's events, and keeps its parts from overlapping. A part is closed when the next one opens,
 * but a tool call whose arguments are unfinished makes the later parts wait, since servers interleave calls.
 */
export class PartEvents {
  private events: AnswerEvent[] = [];
  private key: unknown;
  private part: AnswerPart | undefined;
  /** Set while the open part is a tool call, once its arguments have begun. */
  private nesting: Nesting | undefined;
  private waiting: Map<unknown, Waiting> | undefined;
  private waitingCharacters = 0;
  private closedCalls: Set<unknown> | undefined;
  private count = 0;

  /** Returns the events collected since the last time. */
  take(): AnswerEvent[] {
    const { events } = this;
    this.events = [];
    return events;
  }

  push(event: AnswerEvent): void {
    this.events.push(event);
  }

  get hasOpenPart(): boolean {
    return this.part !== undefined;
  }

  /** Whether a delta for this key would go straight out. */
  isOpen(key: unknown): boolean {
    return this.part !== undefined && this.key === key;
  }

  /** `key` is whatever identifies the part in the dialect, such as its index. */
  open(key: unknown, part: AnswerPart): void {
    if (++this.count > MAX_PARTS) throw new Error(`The reply has over ${MAX_PARTS} parts.`);
    if (this.waiting?.size || this.isInArguments) {
      this.waiting ??= new Map();
      this.waiting.set(key, { part, text: '' });
      this.push(ALIVE);
    } else {
      this.begin(key, part);
    }
  }

  /** Text for a part that has closed is dropped, but a tool call would be wrong without it. */
  delta(key: unknown, text: string): void {
    if (text === '') return;
    if (this.isOpen(key)) return this.extend(text);
    const waiting = this.waiting?.get(key);
    if (!waiting) {
      if (this.closedCalls?.has(key) && text.trim() !== '') this.push(LATE_ARGUMENTS);
      return;
    }
    this.waitingCharacters += text.length;
    if (this.waitingCharacters > MAX_WAITING_CHARACTERS)
      throw new Error('Its interleaved parts are too large.');
    waiting.text += text;
    this.push(ALIVE);
  }

  /** For a dialect that marks no parts: adds text, and opens `part` first if need be. */
  say(key: unknown, text: string, part: AnswerPart = textPart('')): void {
    if (text !== '' && !this.isOpen(key) && !this.waiting?.has(key)) this.open(key, part);
    this.delta(key, text);
  }

  close(key: unknown, ending: Ending = {}): void {
    const waiting = this.waiting?.get(key);
    if (waiting) waiting.ending = ending;
    if (!this.isOpen(key)) return;
    this.end(ending);
    for (const [next, { part, text, ending }] of this.waiting ?? []) {
      this.waiting?.delete(next);
      this.begin(next, part);
      if (text) this.extend(text);
      if (!ending) break;
      this.end(ending);
    }
  }

  closeAll(): void {
    while (this.part) this.close(this.key);
  }

  /** Closes the parts up to the first tool call whose arguments may still come. */
  closeFinished(): void {
    while (this.part && !this.isInArguments) this.close(this.key);
  }

  private get isInArguments(): boolean {
    return (
      this.part?.kind === 'tool-call' && (this.part.isFreeform === true || (this.nesting?.isOpen ?? true))
    );
  }

  private begin(key: unknown, part: AnswerPart): void {
    if (this.part) this.end({});
    this.key = key;
    this.part = part;
    this.nesting = undefined;
    this.push({ kind: 'open', part });
  }

  private extend(text: string): void {
    if (this.part?.kind === 'tool-call' && (this.nesting || text.trim() !== '')) {
      this.nesting ??= new Nesting();
      this.nesting.read(text);
    }
    this.push({ kind: 'delta', text });
  }

  private end(ending: Ending): void {
    if (this.part?.kind === 'tool-call') {
      this.closedCalls ??= new Set();
      this.closedCalls.add(this.key);
    }
    this.part = undefined;
    this.push({ kind: 'close', ...ending });
  }
}
