import { Answer, type AnswerEvent, type Continue, eventsOf, textPart } from '../../core/index.js';
import { Seam } from './seam.js';

const OPEN_TEXT: AnswerEvent = { kind: 'open', part: textPart('') };

/** Edits a later leg's events so that its text carries on the text before it, in the same part. */
export class Join {
  readonly seam: Seam;
  addedText = false;
  /** Reasoning has no place in the middle of a text, but its signature must still come with a tool call. */
  private readonly reasoning = new Answer();
  private source: 'text' | 'reasoning' | 'other' | undefined;
  private isSeamOver = false;

  constructor(
    before: string,
    { mode, quote }: Pick<Continue, 'mode' | 'quote'>,
    private isTextOpen: boolean,
  ) {
    this.seam = new Seam(before, mode, quote);
  }

  edit(event: AnswerEvent): AnswerEvent[] {
    if (event.kind === 'finish') return [...this.endSeam(), event];
    if (event.kind === 'open') {
      const { part } = event;
      const isPlain = part.kind === 'reasoning' || (part.kind === 'text' && !part.isRefusal);
      this.source = isPlain ? part.kind : 'other';
      if (!isPlain) return this.openOther(event);
    }
    if (this.source === 'other' || (event.kind === 'extra' && event.isOutput)) return [event];
    if (this.source === 'reasoning') this.reasoning.add(event);
    if (this.source !== 'text' || event.kind !== 'delta') return [];
    return this.say(this.isSeamOver ? event.text : this.seam.push(event.text));
  }

  private openOther(event: Extract<AnswerEvent, { kind: 'open' }>): AnswerEvent[] {
    const text = this.endSeam();
    const thoughts = event.part.kind === 'tool-call' ? this.reasoning.parts.splice(0) : [];
    const signed = thoughts.filter((part) => part.kind === 'reasoning' && part.signature);
    this.isTextOpen = false;
    return [...text, ...signed.flatMap(eventsOf), event];
  }

  private endSeam(): AnswerEvent[] {
    const rest = this.isSeamOver ? '' : this.seam.push('', true);
    this.isSeamOver = true;
    return this.say(rest);
  }

  private say(text: string): AnswerEvent[] {
    if (text === '') return [];
    const opening = this.isTextOpen ? [] : [OPEN_TEXT];
    this.isTextOpen = true;
    this.addedText ||= text.trim() !== '';
    return [...opening, { kind: 'delta', text }];
  }
}
