import {
  type Amend,
  Answer,
  type AnswerEvent,
  type AnswerPart,
  type AnswerSoFar,
  type Continue,
  type EventOf,
  eventsOf,
  type Frame,
  type Plan,
  partsOf,
  textPart,
} from '../../core/index.js';
import { HoldBack, safeStart, withoutHalfCharacter } from './hold-back.js';
import type { Output } from './output.js';

/** Past this, frames that are held keep only their meaning, which is a tenth of their size. */
const MAX_HELD_AS_BYTES = 4 * 2 ** 20;
const EVENT_OVERHEAD = 64;

const isSaid = (part: AnswerPart | undefined): boolean => part?.kind === 'text' && !part.isRefusal;
const textOf = (parts: readonly AnswerPart[]) =>
  parts.map((part) => (part.kind === 'text' && !part.isRefusal ? part.text : '')).join('');

/** What a leg that said something wrong leaves to the next. */
export interface Flaw {
  /** The start of the answer's text, up to where it went wrong. */
  soundPart(text: string): string;
  /** The tool that the model meant to call. */
  readonly begunCall?: string;
}

/**
 * Makes one answer of several legs. What a rescue could want back waits in a queue, and if none does,
 * goes out as it came. What a leg has left stands until another leg commits.
 */
export class AnswerBuilder {
  /** What the output has been given. */
  private readonly given = new Answer();
  private givenSize = 0;
  private queue: Frame[] = [];
  private queueSize = 0;
  private holdBack: HoldBack;
  /** What the plan keeps from the output until the answer has ended. */
  private readonly withheld: Frame[] = [];
  /** The leg's first text goes on in the part that the leg before left open. */
  private extendsText = false;
  private begunCall: string | undefined;
  /** The end of the leg before, which this leg extends and the caller has not had. */
  private carried = '';
  /** Bytes can no longer be relayed. */
  private isEdited = false;

  constructor(
    private readonly output: Output,
    private readonly plan: Plan,
    private readonly isStream: boolean,
  ) {
    this.holdBack = new HoldBack(plan, undefined);
  }

  get held(): number {
    return this.givenSize + this.queueSize;
  }

  get frames(): readonly Frame[] {
    return this.queue;
  }

  /** The answer as it stands, given how its last leg finished. */
  soFar(finish: EventOf<'finish'> | undefined): AnswerSoFar {
    const { given } = this;
    const held = this.heldParts();
    const parts = [...given.parts];
    const [rest] = held;
    if (given.open && rest) {
      const whole =
        rest.kind === 'opaque' ? rest : { ...rest, text: (given.open as typeof rest).text + rest.text };
      parts.splice(-1, 1, whole);
    }
    parts.push(...held.slice(given.open ? 1 : 0));
    return {
      parts,
      // The next leg cannot supply the other half of a character.
      text: finish?.reason === 'stop' ? textOf(parts) : withoutHalfCharacter(textOf(parts)),
      toolCalls: partsOf(parts, 'tool-call'),
      finish: finish?.reason,
      isExtensible: this.isExtensible,
      begunCall: this.begunCall,
    };
  }

  get isExtensible(): boolean {
    const { open, parts, extras } = this.given;
    return (
      open?.kind !== 'opaque' &&
      !parts.some(({ kind }) => kind === 'tool-call') &&
      !extras.some(({ isOutput }) => isOutput)
    );
  }

  /** Another leg has committed, and relates to this one as `mode` says. */
  extend(mode: Continue['mode']): void {
    const unsafe = this.settle();
    const carried = mode === 'append' ? withoutHalfCharacter(unsafe) : '';
    this.carried = carried;
    this.isEdited = true;
    this.holdBack = new HoldBack(this.plan, this.given.open?.kind);
    this.extendsText = false;
    if (carried) this.add({ events: this.saying(carried) });
    this.extendsText = carried !== '' || isSaid(this.given.open);
  }

  /** Bytes that came with no edit of ours would tell of this leg's usage alone. */
  markEdited(): void {
    this.isEdited = true;
  }

  add(frame: Frame): void {
    if (frame.raw !== undefined && !this.isEdited) return this.enqueue(frame);
    if (frame.bytes && !this.isEdited) return this.enqueue(frame);
    // One at a time, so that text need not wait for a tool call in the same frame.
    for (const event of frame.events) {
      const isOpenAlready = event.kind === 'open' && this.extendsText && isSaid(event.part);
      if (event.kind === 'open') this.extendsText = false;
      if (!isOpenAlready) this.enqueue({ events: [event] });
    }
  }

  /** The leg has ended. If it was cut, only the text that it finished is kept of what was held. */
  endLeg(isWhole: boolean): void {
    if (isWhole) return;
    if (this.output.hasSent) {
      this.begunCall ??= partsOf(this.heldParts(), 'tool-call')[0]?.name;
      this.settle();
      return;
    }
    // The leg will be tried again, with the same request.
    this.clear();
    if (this.carried) this.queue.push({ events: this.saying(this.carried) });
  }

  /** Forgets the flawed end of what the caller has had, so that no model is shown it. */
  disown({ soundPart, begunCall }: Flaw): void {
    const { parts } = this.given;
    let left = soundPart(textOf(parts)).length;
    for (const part of parts) {
      if (part.kind === 'reasoning' && !part.signature) Object.assign(part, { text: '' });
      if (part.kind !== 'text' || part.isRefusal) continue;
      Object.assign(part, { text: part.text.slice(0, left) });
      left -= part.text.length;
    }
    this.begunCall ??= begunCall;
  }

  amend({ text, toolCalls }: Amend): void {
    const held = this.heldParts();
    const rest = text?.slice(textOf(this.given.parts).length) ?? textOf(held);
    this.give(held, rest, toolCalls ?? partsOf(held, 'tool-call'));
  }

  /** Gives the output all that was held. After an edit it must write the ending, even if nothing else was written. */
  end(): void {
    this.release();
    for (const frame of this.withheld) this.output.add(frame);
    if (this.isEdited) this.output.add({ events: [{ kind: 'alive' }] });
  }

  private release(): void {
    for (const frame of this.queue) this.pass(frame);
    this.clear();
  }

  private enqueue(frame: Frame): void {
    const canGo = this.holdBack.releases(frame.events) && this.isStream && !this.plan.holdsAnswer;
    if (canGo && this.queue.length === 0) return this.pass(frame);
    this.queue.push(frame);
    this.queueSize += frame.raw?.length ?? sizeOf(frame.events) + EVENT_OVERHEAD;
    if (canGo) this.release();
    else if (this.queueSize > MAX_HELD_AS_BYTES && this.queue.length * EVENT_OVERHEAD * 16 > this.queueSize)
      this.compact();
  }

  private pass(frame: Frame): void {
    for (const event of frame.events) if (event.kind !== 'extra' || event.isOutput) this.given.add(event);
    this.givenSize += sizeOf(frame.events);
    if (this.plan.holdsAnswer) this.withheld.push(frame);
    else this.output.add(frame);
  }

  /** Joins the deltas that wait. */
  private compact(): void {
    const events: AnswerEvent[] = [];
    for (const event of this.queue.flatMap((frame) => frame.events)) {
      const last = events.at(-1);
      if (event.kind === 'delta' && last?.kind === 'delta')
        events[events.length - 1] = { kind: 'delta', text: last.text + event.text };
      else if (event.kind !== 'alive') events.push(event);
    }
    this.isEdited = true;
    this.queue = [{ events }];
    this.queueSize = sizeOf(events) + events.length * EVENT_OVERHEAD;
  }

  /** The parts that wait. If one was given in part, the first is the rest of it. */
  private heldParts(): AnswerPart[] {
    const { open } = this.given;
    const held = new Answer();
    if (open) held.add({ kind: 'open', part: open.kind === 'opaque' ? open : { ...open, text: '' } });
    for (const { events } of this.queue) for (const event of events) held.add(event);
    return held.parts;
  }

  /** Gives the output the held text that is safe, and drops the leg's tool calls. Returns the text that is left. */
  private settle(): string {
    const held = this.heldParts();
    const call = held.findIndex(({ kind }) => kind === 'tool-call');
    const before = call < 0 ? held : held.slice(0, call);
    const text = textOf(before);
    const safe = safeStart(text, this.plan);
    // Reasoning after the last text led up to what is dropped.
    const kept = before.slice(
      0,
      Math.max(this.given.open?.kind === 'reasoning' ? 1 : 0, before.findLastIndex(isSaid) + 1),
    );
    this.give(kept, safe, []);
    return text.slice(safe.length);
  }

  /** Replaces the queue by these parts, with `text` in place of theirs and `calls` after them. Text is left open. */
  private give(parts: readonly AnswerPart[], text: string, calls: readonly AnswerPart[]): void {
    const start = this.queue.flatMap(({ events }) => events).find(({ kind }) => kind === 'start');
    const pass = (events: AnswerEvent[]) => events.length > 0 && this.pass({ events });
    const isContinued = this.given.open !== undefined;
    let unsaid = text;
    this.clear();
    this.isEdited = true;
    if (start) pass([start]);
    for (const [index, part] of parts.entries()) {
      if (isSaid(part)) {
        pass(this.saying(unsaid));
        unsaid = '';
      } else if (part.kind !== 'tool-call') {
        pass(eventsOf(part).slice(index === 0 && isContinued ? 1 : 0));
      }
    }
    pass([...this.saying(unsaid), ...calls.flatMap(eventsOf)]);
  }

  private saying(text: string): AnswerEvent[] {
    if (text === '') return [];
    const delta: AnswerEvent = { kind: 'delta', text };
    return isSaid(this.given.open) ? [delta] : [{ kind: 'open', part: textPart('') }, delta];
  }

  private clear(): void {
    this.queue = [];
    this.queueSize = 0;
  }
}

function sizeOf(events: readonly AnswerEvent[]): number {
  let size = 0;
  for (const event of events) if (event.kind === 'delta') size += event.text.length;
  return size;
}
