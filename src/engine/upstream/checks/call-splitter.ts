import {
  type AnswerEvent,
  type Frame,
  isObject,
  Nesting,
  parseJson,
  type ToolCall,
} from '../../../core/index.js';

/** Longer arguments are not split, so that no more than this is kept or held. */
const MAX_LENGTH = 64 * 1024;
const ALIVE: AnswerEvent = { kind: 'alive' };
const CLOSE: AnswerEvent = { kind: 'close' };

const keysOf = (json: string): string | undefined => {
  const value = parseJson(json);
  return isObject(value) ? JSON.stringify(Object.keys(value).sort()) : undefined;
};

/**
 * Some servers put the arguments of two calls in one. A second object with the same keys as the first is another call
 * to the same tool, and one that is identical was only sent twice. Any other is left for the check of arguments.
 */
export class CallSplitter {
  /** The open tool call, while it may yet be split. */
  private call: ToolCall | undefined;
  private nesting = new Nesting();
  /** The last object that was whole, and what has come since. After a whole object, that is held back. */
  private previous: string | undefined;
  private text = '';
  private hasMended = false;

  /** Returns the very same frame unless a call has more than one object. */
  edit(frame: Frame): Frame {
    const { events } = frame;
    if (!this.call && !this.hasMended && !events.some(opensCall)) return frame;
    const edited = events.flatMap((event) => this.editOne(event));
    if (edited.length === events.length && edited.every((event, at) => event === events[at])) return frame;
    // The dialect's own account of a call has its arguments as they came.
    return { events: edited.filter(({ kind }) => kind !== 'mended').map(withoutNativeCall) };
  }

  private editOne(event: AnswerEvent): AnswerEvent[] {
    if (event.kind === 'delta') return this.call ? this.extend(event, this.call) : [event];
    if (event.kind !== 'open' && event.kind !== 'close' && event.kind !== 'finish') return [event];
    // A finish reason may come early, before the arguments.
    if (event.kind === 'finish' && this.previous === undefined) return [event];
    const held = this.release();
    if (event.kind === 'close' && this.hasMended) return [...held, CLOSE];
    if (event.kind !== 'open') return [...held, event];
    this.call = opensCall(event) ? (event.part as ToolCall) : undefined;
    this.nesting = new Nesting();
    this.previous = undefined;
    this.hasMended = false;
    return [...held, event];
  }

  private extend(delta: AnswerEvent & { text: string }, call: ToolCall): AnswerEvent[] {
    const { text } = delta;
    const endsObject = (character: string) => character === '}' && this.nesting.depth === 0;
    const events: AnswerEvent[] = [];
    let from = 0;
    while (from < text.length) {
      const end = this.nesting.read(text, from, endsObject) + 1;
      const piece = text.slice(from, end || text.length);
      from += piece.length;
      this.text += piece;
      if (this.previous === undefined) events.push({ kind: 'delta', text: piece });
      if (end > 0) events.push(...this.endObject(call));
      if (!this.call) return [...events, { kind: 'delta', text: text.slice(from) }];
    }
    if (this.previous !== undefined && this.text.trim() === '' && !this.hasMended) this.text = '';
    const isUntouched = !this.hasMended && (this.previous === undefined || this.text === '');
    if (this.text.length > MAX_LENGTH) events.push(...this.release());
    if (isUntouched) return [delta];
    return events.length > 0 ? events : [ALIVE];
  }

  private endObject(call: ToolCall): AnswerEvent[] {
    const { previous } = this;
    const text = this.text.replace(/^\s*,?\s*/, '');
    const keys = previous === undefined ? undefined : keysOf(text);
    if (previous !== undefined && (keys === undefined || keys !== keysOf(previous))) return this.release();
    this.previous = text;
    this.text = '';
    this.hasMended ||= previous !== undefined;
    if (previous === undefined || previous === text) return [];
    return [CLOSE, { kind: 'open', part: { ...call, id: '' } }, { kind: 'delta', text }];
  }

  /** Gives up on the open call, and returns what was held of it. */
  private release(): AnswerEvent[] {
    const held = this.previous === undefined ? '' : this.text;
    this.call = undefined;
    this.text = '';
    return held === '' ? [] : [{ kind: 'delta', text: held }];
  }
}

const opensCall = (event: AnswerEvent): boolean =>
  event.kind === 'open' && event.part.kind === 'tool-call' && !event.part.isFreeform;

const withoutNativeCall = (event: AnswerEvent): AnswerEvent =>
  event.kind === 'open' && event.part.kind === 'tool-call'
    ? { kind: 'open', part: { ...event.part, native: undefined } }
    : event;
