import {
  Answer,
  type AnswerEvent,
  type AnswerPart,
  type EventOf,
  eventsOf,
  type Join,
  ReplyError,
  ThoughtSplitter,
  textPart,
} from '../../core/index.js';
import { LeakGuard } from './leak-guard.js';
import { Repeat } from './repeat.js';

const NO_REPEAT = 'The model did not repeat the end of the answer, so its reply cannot be joined to it.';
const NOTHING_ADDED = 'The model added nothing to an answer that was cut.';
const NO_CALL = 'The model did not make the tool call that was cut.';
const LEAK = 'The model copied the request for the rest of the answer.';

/** Edits the reply to a later leg down to what is new in it. Throws `ReplyError` as soon as it cannot be joined. */
export class Seam {
  private readonly repeat: Repeat;
  private readonly thoughts: ThoughtSplitter | undefined;
  private readonly guard: LeakGuard | undefined;
  /** Reasoning has no place in the middle of a text, but a tool call still needs its signature. */
  private readonly reasoning = new Answer();
  private source: 'text' | 'reasoning' | 'other' | undefined;
  private finish: EventOf<'finish'> | undefined;
  private closingTag: string;
  private isTextOpen = false;
  private hasAdded = false;
  private hasCall = false;

  constructor(private readonly join: Join) {
    this.repeat = new Repeat(join);
    // A prefilled model is in the middle of its reply, where a tag is part of the text.
    this.thoughts = join.way === 'prefill' ? undefined : new ThoughtSplitter();
    this.guard = join.instruction === undefined ? undefined : new LeakGuard(join.instruction);
    this.closingTag = join.closingTag ?? '';
  }

  /** The reply has added what it must, so the caller can have it. */
  get isProven(): boolean {
    return this.join.mustAdd === 'tool-call' ? this.hasCall : this.hasAdded;
  }

  edit(events: readonly AnswerEvent[]): AnswerEvent[] {
    return events.flatMap((event) => this.editOne(event));
  }

  /** The reply has come whole. Returns the text that was held, and the finish. */
  end(): AnswerEvent[] {
    const { mustAdd } = this.join;
    const text = this.endText();
    if (!this.isProven && mustAdd !== 'nothing')
      throw unproven(mustAdd === 'tool-call' ? NO_CALL : NOTHING_ADDED);
    return this.finish ? [...text, this.finish] : text;
  }

  private editOne(event: AnswerEvent): AnswerEvent[] {
    if (event.kind === 'finish') {
      this.finish = event;
      return [];
    }
    if (event.kind === 'open') {
      const { part } = event;
      const isPlain = part.kind === 'reasoning' || (part.kind === 'text' && !part.isRefusal);
      this.source = isPlain ? part.kind : 'other';
      if (!isPlain) return [...this.before(part), event];
    }
    if (this.source === 'other' || (event.kind === 'extra' && event.isOutput)) return [event];
    if (this.source === 'reasoning') this.reasoning.add(event);
    if (this.source !== 'text' || event.kind !== 'delta') return [];
    return this.say(this.repeat.push(this.thoughts?.push(event.text).content ?? event.text));
  }

  /** What goes before a part that ends the text. */
  private before({ kind }: AnswerPart): AnswerEvent[] {
    const isCall = kind === 'tool-call';
    // A text that a tool call had already followed is whole, so the call alone needs no repeat.
    if (isCall && this.join.mustAdd === 'tool-call') this.repeat.waive();
    const text = this.endText();
    const thoughts = isCall ? this.reasoning.parts.splice(0) : [];
    this.isTextOpen = false;
    this.hasAdded = true;
    this.hasCall ||= isCall;
    return [
      ...text,
      ...thoughts.filter((part) => part.kind === 'reasoning' && part.signature).flatMap(eventsOf),
    ];
  }

  private endText(): AnswerEvent[] {
    const last = this.say(this.repeat.push(this.thoughts?.push('', true).content ?? ''));
    return [...last, ...this.say(this.repeat.end(), true)];
  }

  private say(fresh: string | undefined, isLast = false): AnswerEvent[] {
    if (fresh === undefined) throw unproven(NO_REPEAT);
    const safe = this.guard ? this.guard.push(fresh) : fresh;
    if (safe === undefined) throw unproven(LEAK);
    const text = isLast && this.guard ? safe + this.guard.end() : safe;
    if (text === '' && (!isLast || this.closingTag === '')) return [];
    const delta: AnswerEvent = { kind: 'delta', text: this.closingTag + text };
    const opening: AnswerEvent[] = this.isTextOpen ? [] : [{ kind: 'open', part: textPart('') }];
    this.closingTag = '';
    this.isTextOpen = true;
    this.hasAdded ||= text.trim() !== '';
    return [...opening, delta];
  }
}

const unproven = (message: string) =>
  new ReplyError({ kind: 'detected', reason: 'unproven_join', message, isModelsOwn: true });
