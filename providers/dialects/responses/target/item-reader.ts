import { type JsonObject, objectsIn, type Text, textPart } from '../../../../src/core/index.js';
import type { PartEvents } from '../../common/part-events.js';
import { callIn, kindOfCall } from '../calls.js';
import { native, PARAGRAPH, stringOr, thoughtsIn } from '../items.js';
import { REFUSAL, type Spelling, spellingOfPart, TEXT } from '../spellings.js';

/** Turns one item into parts: one for each text of a message, and a single one for any other item. */
export class ItemReader {
  isDone = false;
  /** How many characters of each part have been emitted. */
  private readonly told: number[] = [];
  /** The part that deltas are for: its place in a message, and its key. */
  private at = 0;
  private key: object = this;
  private paragraph: string | undefined;

  constructor(
    public item: JsonObject,
    private readonly parts: PartEvents,
    keepsNames: boolean,
  ) {
    if (item.type === 'message') return;
    const kind = kindOfCall(item);
    if (kind) {
      const call = callIn(item, kind);
      parts.open(this, { ...call, text: '', name: keepsNames ? stringOr(item.name, call.name) : call.name });
    } else if (item.type === 'reasoning') {
      parts.open(this, { kind: 'reasoning', text: '', native: native(item) });
    } else {
      parts.open(this, { kind: 'opaque', native: native(item) });
    }
  }

  /** Moves to the text that an event is about. */
  enter(spelling: Spelling, event: JsonObject): void {
    const index = spelling.part && event[spelling.part.index];
    if (this.item.type === 'message') {
      this.enterText(typeof index === 'number' ? index : this.at, spelling);
    } else if (this.item.type === 'reasoning') {
      const paragraph = `${spelling.part?.list} ${index ?? 0}`;
      if (this.told[0] && paragraph !== this.paragraph) this.say(PARAGRAPH);
      this.paragraph = paragraph;
    }
  }

  say(text: string): void {
    this.told[this.at] = (this.told[this.at] ?? 0) + text.length;
    // Some servers go on with a message after they have begun another item.
    if (this.item.type === 'message') this.parts.say(this.key, text);
    else this.parts.delta(this.key, text);
  }

  /** Ends a message's text, given all of it. */
  endText(whole: unknown, part?: JsonObject): void {
    this.sayRest(stringOr(whole, ''));
    this.parts.close(this.key, part && { native: native({ ...this.item, content: [part] }) });
  }

  /** Ends the item, and emits any text that its deltas left out. */
  finish(item: JsonObject): void {
    this.isDone = true;
    this.item = item;
    if (item.type === 'message') return this.finishMessage(item);
    const { id, encrypted_content: value } = item;
    const kind = kindOfCall(item);
    if (kind) this.sayRest(callIn(item, kind).text);
    else if (item.type === 'reasoning' && !this.told[0]) this.say(thoughtsIn(item));
    const isSealed = item.type === 'reasoning' && typeof value === 'string' && value !== '';
    const signature = isSealed
      ? ({ dialect: 'responses', value, id: stringOr(id, undefined) } as const)
      : undefined;
    this.parts.close(this, { signature, native: native(item) });
  }

  private finishMessage({ content }: JsonObject): void {
    const parts = typeof content === 'string' ? [{ type: 'output_text', text: content }] : objectsIn(content);
    for (const [at, part] of parts.entries()) {
      if (at < this.at) continue;
      const spelling = spellingOfPart(part.type) ?? TEXT;
      this.enterText(at, spelling);
      this.endText(part[spelling.field], part);
    }
    this.parts.close(this.key);
  }

  private enterText(at: number, spelling: Spelling): void {
    if (this.told[at] !== undefined) return;
    [this.at, this.key, this.told[at]] = [at, {}, 0];
    const part: Text = { ...textPart(''), native: native({ ...this.item, content: [] }) };
    this.parts.open(this.key, spelling === REFUSAL ? { ...part, isRefusal: true } : part);
  }

  private sayRest(whole: string): void {
    this.say(whole.slice(this.told[this.at] ?? 0));
  }
}
