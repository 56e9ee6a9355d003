import { type JsonObject, objectsIn } from '../../../../src/core/index.js';
import { ARGUMENTS, INPUT, type Spelling, TEXT } from '../spellings.js';

/** Makes the SSE text of an event, given its name without `response.`. */
export type Emit = (name: string, fields: JsonObject) => string;

const ownLists = new WeakSet<unknown[]>();

/** A list in `holder` that may be added to. It is copied once, since it may have come in a provider's event. */
export function listAt(holder: JsonObject, name: string): unknown[] {
  const given = holder[name];
  if (Array.isArray(given) && ownLists.has(given)) return given;
  const copy = objectsIn(given);
  ownLists.add(copy);
  holder[name] = copy;
  return copy;
}

interface OpenText {
  readonly spelling: Spelling;
  /** The part that holds it, or the item. */
  readonly holder: JsonObject;
  readonly where: JsonObject;
  /** The text's `done` event has been sent, and the `done` of the part that holds it has not. */
  isDone: boolean;
}

/**
 * An item as the caller has it so far. A method that returns text changes the item, and returns the events for
 * that.
 */
export class SentItem {
  item: JsonObject;
  text: OpenText | undefined;
  isDone = false;

  constructor(
    item: JsonObject,
    readonly index: number,
  ) {
    this.item = structuredClone(item);
    const spelling = [ARGUMENTS, INPUT].find(({ itemType }) => itemType === item.type);
    if (spelling) this.text = { spelling, holder: this.item, where: this.where, isDone: false };
  }

  get where(): JsonObject {
    return { item_id: this.item.id, output_index: this.index };
  }

  /** Notes a new part. */
  addPart(spelling: Spelling, given?: JsonObject): void {
    if (!spelling.part) return;
    const { type, list, index } = spelling.part;
    const holder = {
      type,
      ...(spelling === TEXT && { annotations: [], logprobs: [] }),
      ...given,
      [spelling.field]: '',
    };
    const parts = listAt(this.item, list);
    parts.push(holder);
    this.text = { spelling, holder, where: { ...this.where, [index]: parts.length - 1 }, isDone: false };
  }

  /** Notes more text. */
  append(delta: string): void {
    const { text } = this;
    if (text) text.holder[text.spelling.field] = `${text.holder[text.spelling.field] ?? ''}${delta}`;
  }

  openPart(spelling: Spelling, emit: Emit): string {
    const before = this.closePart(emit);
    this.addPart(spelling);
    return before + emit(`${spelling.part?.event}.added`, { ...this.text?.where, part: this.text?.holder });
  }

  say(delta: string, emit: Emit): string {
    if (!this.text || delta === '') return '';
    const { spelling, where } = this.text;
    this.append(delta);
    return emit(`${spelling.event}.delta`, { ...where, delta, ...(spelling === TEXT && { logprobs: [] }) });
  }

  closePart(emit: Emit): string {
    if (!this.text) return '';
    const { spelling, holder, where, isDone } = this.text;
    const { event, field, part } = spelling;
    this.text = undefined;
    const more = spelling === TEXT ? { logprobs: [] } : spelling === ARGUMENTS && { name: this.item.name };
    const done = isDone ? '' : emit(`${event}.done`, { ...where, [field]: holder[field] ?? '', ...more });
    return part ? done + emit(`${part.event}.done`, { ...where, part: holder }) : done;
  }

  close(ending: JsonObject, emit: Emit): string {
    if (this.isDone) return '';
    const before = this.closePart(emit);
    this.isDone = true;
    this.item = { ...this.item, ...ending };
    return before + emit('output_item.done', { output_index: this.index, item: this.item });
  }
}
