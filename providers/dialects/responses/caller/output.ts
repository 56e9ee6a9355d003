import {
  type AnswerPart,
  type EventOf,
  isObject,
  type JsonObject,
  objectOr,
  objectsIn,
  parseJson,
  type Text,
  type ToolCall,
} from '../../../../src/core/index.js';
import { packSignature } from '../../common/signatures.js';
import { CUSTOM, FUNCTION } from '../calls.js';
import { ItemList } from '../item-list.js';
import { nativeIn, newId, stringOr } from '../items.js';
import {
  DELTAS,
  DONES,
  isPartAdded,
  isPartDone,
  REFUSAL,
  SUMMARY,
  spellingOfPart,
  TEXT,
} from '../spellings.js';
import { type Emit, listAt, SentItem } from './sent-item.js';
import { callItem, type Origin, originOf, type Toolbox } from './tools.js';

/** The items of one answer: it follows those that are relayed, and writes the rest. */
export class Output {
  origins: Toolbox['origins'] = new Map();
  private readonly sent = new ItemList<SentItem>();
  private readonly ids = new Set<unknown>();
  /** This many of the first items are known to be done. */
  private closed = 0;
  /** The item that the last delta was for. */
  private current: SentItem | undefined;
  /** A tool call that cannot be written until its arguments are whole. */
  private held: { call: ToolCall; origin: Origin; text: string } | undefined;

  constructor(
    private readonly emit: Emit,
    private readonly takesRefusals: boolean,
  ) {}

  get items(): JsonObject[] {
    return this.sent.all.map(({ item }) => item);
  }

  /** Keeps track of an event that was relayed unchanged. */
  follow(event: JsonObject): void {
    const { type, item, part } = event;
    if (isObject(item)) {
      const isDone = type === 'response.output_item.done';
      const sent = (isDone && this.sent.find(event, item.type)) || this.note(item, event.output_index);
      if (isDone) Object.assign(sent, { item, isDone, text: undefined });
      return;
    }
    if (type === 'response.output_text.annotation.added') return this.annotate(event.annotation);
    const spelling = DELTAS.get(type) ?? DONES.get(type) ?? spellingOfPart(objectOr(part).type);
    if (!spelling) return;
    const sent =
      this.sent.find(event, spelling.itemType) ??
      this.note({ type: spelling.itemType, id: event.item_id }, event.output_index);
    if (isPartAdded(type) || (!sent.text && DELTAS.has(type))) sent.addPart(spelling, objectOr(part));
    if (DELTAS.has(type)) {
      this.current = sent;
      sent.append(stringOr(event.delta, ''));
    } else if (sent.text && isPartDone(type)) {
      Object.assign(sent.text.holder, part);
      sent.text = undefined;
    } else if (sent.text && DONES.has(type)) {
      sent.text.holder[spelling.field] = event[spelling.field];
      sent.text.isDone = true;
    }
  }

  open(part: AnswerPart): string {
    if (part.kind === 'text') return this.openText(part);
    const before = this.closeAll('completed');
    const given = nativeIn(part);
    if (part.kind === 'tool-call') return before + this.openCall(part);
    if (part.kind === 'opaque') return before + (given ? this.add(given) : '');
    return before + this.add({ id: this.idFor(given, 'rs'), type: 'reasoning', summary: [] });
  }

  delta(text: string): string {
    const { current, held, emit } = this;
    if (held) held.text += text;
    if (held || !current || current.isDone) return '';
    const spelling = current.item.type === 'reasoning' ? SUMMARY : current.item.type === 'message' && TEXT;
    const isOpen = current.text && !current.text.isDone;
    return (spelling && !isOpen ? current.openPart(spelling, emit) : '') + current.say(text, emit);
  }

  /** A message stays open, since more text may follow, and its status is not known yet. */
  close(event: EventOf<'close'>): string {
    const given = nativeIn(event);
    if (this.held) return this.closeHeld(this.held, given);
    const { current, emit } = this;
    if (!current || current.isDone) return '';
    const { type, arguments: args } = current.item;
    if (type === 'message') {
      const { annotations } = objectsIn(given?.content)[0] ?? {};
      if (current.text && Array.isArray(annotations) && annotations.length > 0)
        current.text.holder.annotations = annotations;
      return current.closePart(emit);
    }
    if (type === 'reasoning') {
      const { id, summary, ...rest } = given ?? {
        encrypted_content: packSignature(event.signature, 'responses'),
      };
      return current.close(rest, emit);
    }
    if (type === CUSTOM.type) return current.close({ status: stringOr(given?.status, 'completed') }, emit);
    if (type !== FUNCTION.type) return current.close(given ?? { status: 'incomplete' }, emit);
    return (
      (args ? '' : current.say('{}', emit)) + current.close({ status: statusOf(stringOr(args, '')) }, emit)
    );
  }

  /** Passes on an event that only this dialect has, such as a hosted tool's progress. */
  extra({ type, sequence_number, ...fields }: JsonObject): string {
    const { current } = this;
    if (!current || current.isDone || typeof type !== 'string' || !('output_index' in fields)) return '';
    if (fields.annotation) this.annotate(fields.annotation);
    return this.emit(type.replace(/^response\./, ''), {
      ...fields,
      ...(current.text?.where ?? current.where),
    });
  }

  closeAll(status: string): string {
    this.current = undefined;
    const endingOf = ({ type }: JsonObject) =>
      type === 'reasoning' ? { encrypted_content: packSignature(undefined, 'responses') } : { status };
    const open = this.sent.all.slice(this.closed);
    this.closed += open.length;
    return open.map((sent) => (sent.isDone ? '' : sent.close(endingOf(sent.item), this.emit))).join('');
  }

  private openText(part: Text): string {
    const given = nativeIn(part);
    const last = this.current;
    const isEmpty = !Array.isArray(last?.item.content) || last.item.content.length === 0;
    const goesOn =
      last?.item.type === 'message' && !last.isDone && (isEmpty || !given || given.id === last.item.id);
    const message = {
      type: 'message',
      status: 'in_progress',
      role: 'assistant',
      content: [],
      phase: given?.phase,
    };
    const before = goesOn
      ? ''
      : this.closeAll('completed') + this.add({ id: this.idFor(given, 'msg'), ...message });
    return before + this.current?.openPart(part.isRefusal && this.takesRefusals ? REFUSAL : TEXT, this.emit);
  }

  private openCall(given: ToolCall): string {
    const call = given.id ? given : { ...given, id: newId('call') };
    const origin = originOf(call, this.origins);
    const { kind } = origin;
    if (kind.builtIn || (kind === CUSTOM && !call.isFreeform)) this.held = { call, origin, text: '' };
    const id = this.idFor(nativeIn(call), kind.idPrefix);
    return kind.builtIn ? '' : this.add({ id, ...callItem(call, origin), status: 'in_progress' });
  }

  private closeHeld(
    { call, origin, text }: NonNullable<Output['held']>,
    given: JsonObject | undefined,
  ): string {
    this.held = undefined;
    const { kind } = origin;
    const item = { ...given, ...callItem({ ...call, text }, origin) };
    const before = kind.builtIn
      ? this.add({ ...item, id: this.idFor(given, kind.idPrefix), status: 'in_progress' })
      : this.delta(stringOr(item.input, ''));
    return before + this.current?.close({ status: statusOf(text) }, this.emit);
  }

  private annotate(annotation: unknown): void {
    const holder = this.current?.text?.holder;
    if (holder) listAt(holder, 'annotations').push(annotation);
  }

  /** An item keeps the id that its provider gave it, unless the caller has already seen that id. */
  private idFor(given: JsonObject | undefined, prefix: string): string {
    const id = given?.id;
    return typeof id === 'string' && !this.ids.has(id) ? id : newId(prefix);
  }

  private add(item: JsonObject): string {
    return this.emit('output_item.added', { output_index: this.note(item).index, item });
  }

  private note(item: JsonObject, index?: unknown): SentItem {
    this.ids.add(item.id);
    this.current = this.sent.add(new SentItem(item, this.sent.all.length), index);
    return this.current;
  }
}

const statusOf = (args: string) =>
  args.startsWith('{') && parseJson(args) === undefined ? 'incomplete' : 'completed';
