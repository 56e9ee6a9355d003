import {
  type AnswerEvent,
  detected,
  estimatedUsage,
  type Finish,
  isObject,
  type JsonObject,
  objectOr,
  objectsIn,
  type ReplyReader,
} from '../../../../src/core/index.js';
import { quoted } from '../../common/checks.js';
import { ALIVE, END, failed, PartEvents, REPORTED } from '../../common/part-events.js';
import { explainsItself, reportsError } from '../../common/reported-error.js';
import { readUsage } from '../../common/usage.js';
import { kindOfCall } from '../calls.js';
import { ItemList } from '../item-list.js';
import { isLookedUp, itemName, native, responseName, sealedName, stringOr, unstoredName } from '../items.js';
import { DELTAS, DONES, isPartAdded, isPartDone, type Spelling, spellingOfPart } from '../spellings.js';
import { hostedToolsIn } from './hosted-tools.js';
import { ItemReader } from './item-reader.js';
import { reasoningName } from './translate.js';

const NO_OUTPUT: AnswerEvent = {
  kind: 'error',
  error: detected('empty_reply', 'The reply holds no response.'),
};
/** A background response runs on, and is billed, whether or not its stream is read to the end. */
const PENDING: AnswerEvent = { kind: 'usage', usage: { ...estimatedUsage(0, 0), isPending: true } };
const FINAL_EVENTS = new Set<unknown>(
  ['completed', 'incomplete', 'failed', 'cancelled', 'done'].map((end) => `response.${end}`),
);
const CUT_SHORT = new Map<unknown, Finish>([
  [undefined, 'length'],
  ['max_output_tokens', 'length'],
  ['max_tokens', 'length'],
  ['max_messages', 'length'],
  ['reasoning_deadline_exceeded', 'length'],
  ['content_filter', 'content_filter'],
]);

export class ResponsesReader implements ReplyReader {
  private readonly parts = new PartEvents();
  private readonly items = new ItemList<ItemReader>();
  private isStarted = false;
  private isStored = false;
  private sealed: string | undefined;

  /** `fingerprint` is the key's, and is given if the request was translated. */
  constructor(
    private readonly fingerprint?: string,
    private readonly wasAskedToStore = false,
  ) {}

  event(json: unknown): readonly AnswerEvent[] {
    if (!isObject(json)) return [];
    const { type, response } = json;
    if (isObject(response) && FINAL_EVENTS.has(type)) {
      const status = stringOr(type, '').slice('response.'.length);
      this.finish(status === 'failed' || !response.status ? { ...response, status } : response);
    } else if (reportsError(json) || type === 'response.failed' || objectOr(response).status === 'failed') {
      this.parts.push(REPORTED);
    } else if (isObject(response)) {
      this.start(response);
    } else if (type === 'keepalive') {
      if (this.isStarted) this.parts.push(ALIVE);
    } else if (typeof type === 'string' && type.startsWith('response.')) {
      this.start({});
      this.inner(json);
    }
    return this.parts.take();
  }

  whole(json: unknown): readonly AnswerEvent[] {
    if (!isObject(json) || !(Array.isArray(json.output) || json.status === 'failed'))
      return [explainsItself(json) || (isObject(json) && reportsError(json)) ? REPORTED : NO_OUTPUT];
    this.finish(json);
    return this.parts.take().filter((event) => event !== END);
  }

  private start({ output, instructions, tools, ...head }: JsonObject): void {
    if (this.isStarted) return;
    this.isStarted = true;
    const id = stringOr(head.id, undefined);
    const isStored = head.store !== false && this.fingerprint === undefined;
    this.isStored = isStored;
    this.parts.push({
      kind: 'start',
      id,
      model: stringOr(head.model, undefined),
      native: native(head),
    });
    if (id && isStored) this.parts.push({ kind: 'reference', name: responseName(id) });
    else if (id && this.wasAskedToStore)
      this.parts.push({ kind: 'session-data', name: unstoredName(id), text: 'true' });
    if (head.status === 'queued' || (head.background && head.status === 'in_progress'))
      this.parts.push(PENDING);
  }

  private inner(event: JsonObject): void {
    const { type, item, part } = event;
    if (type === 'response.output_item.added' && isObject(item))
      return void this.add(item, event.output_index);
    if (type === 'response.output_item.done' && isObject(item))
      return this.finishItem(this.items.find(event, item.type) ?? this.add(item, event.output_index), item);
    const spelling = DELTAS.get(type) ?? DONES.get(type) ?? spellingOfPart(objectOr(part).type);
    if (spelling) return this.text(event, spelling);
    this.parts.push(ALIVE);
    this.parts.push({ kind: 'extra', native: native(event) });
  }

  private text(event: JsonObject, spelling: Spelling): void {
    const { type, item_id: id, part } = event;
    const known = this.items.find(event, spelling.itemType);
    // A call that was never announced has no name yet. It is emitted when it is done.
    if (!known && !spelling.part) return this.parts.push(ALIVE);
    const item = known ?? this.add({ type: spelling.itemType, id }, event.output_index);
    const isMessage = spelling.itemType === 'message';
    if (item.isDone) return;
    if (DELTAS.has(type) || isMessage) item.enter(spelling, event);
    if (DELTAS.has(type)) {
      item.say(stringOr(event.delta, ''));
    } else if (isMessage && !isPartAdded(type)) {
      item.endText((isPartDone(type) ? objectOr(part) : event)[spelling.field]);
    }
  }

  private add(item: JsonObject, index?: unknown): ItemReader {
    return this.items.add(new ItemReader(item, this.parts, this.fingerprint !== undefined), index);
  }

  private finishItem(reader: ItemReader, item: JsonObject): void {
    if (reader.isDone) return;
    reader.finish(item);
    const { id, call_id: callId, encrypted_content: sealed } = item;
    if (this.fingerprint === undefined) {
      if (typeof sealed === 'string') this.parts.push({ kind: 'reference', name: sealedName(sealed) });
      if ((this.isStored || isLookedUp(item)) && typeof id === 'string')
        this.parts.push({ kind: 'reference', name: itemName(id) });
    } else if (typeof sealed === 'string') {
      this.sealed = sealed;
    } else if (this.sealed && typeof callId === 'string') {
      this.parts.push({
        kind: 'session-data',
        name: reasoningName(this.fingerprint, callId),
        text: this.sealed,
      });
      this.sealed = undefined;
    }
  }

  private count(response: JsonObject): void {
    const usage = readUsage(response.usage, response.service_tier);
    if (!usage) return;
    // Some servers leave out of the final response the items that they have streamed.
    const output = objectsIn(response.output);
    const tools = hostedToolsIn(output.length > 0 ? output : this.items.all.map(({ item }) => item));
    this.parts.push({ kind: 'usage', usage: tools ? { ...usage, tools } : usage });
  }

  private finish(response: JsonObject): void {
    const { parts } = this;
    const { status, output, instructions, tools, ...rest } = response;
    this.count(response);
    if (status === 'failed' || reportsError(response)) return parts.push(REPORTED);
    const isPending = status === 'queued' || status === 'in_progress';
    if (status === 'cancelled' || (status === 'in_progress' && !response.background))
      return parts.push(failed(`The response ended with the status ${quoted(status)}.`));
    const { reason: why } = objectOr(response.incomplete_details);
    const cut = status === 'incomplete' ? CUT_SHORT.get(why ?? undefined) : undefined;
    if (status === 'incomplete' && !cut)
      return parts.push(failed(`The response is incomplete: ${quoted(why)}.`));
    this.start(response);
    this.finishOutput(objectsIn(output));
    if (isPending) parts.push({ kind: 'extra', native: native({ status }), isOutput: true });
    const hasCall = this.items.all.some(({ item }) => kindOfCall(item));
    parts.push({
      kind: 'finish',
      reason: cut ?? (hasCall ? 'tool_calls' : 'stop'),
      native: native({ status, ...rest }),
    });
    parts.push(END);
  }

  /** Some servers give an item a new id in the final response, so those left over are paired in order. */
  private finishOutput(output: JsonObject[]): void {
    const ids = new Set(output.map(({ id }) => id));
    const keyOf = ({ type, id }: JsonObject) => JSON.stringify([type, id && ids.has(id) ? id : null]);
    const unpaired = new Map<string, ItemReader[]>();
    for (const told of this.items.all.toReversed()) {
      const key = keyOf(told.item);
      if (!unpaired.get(key)?.push(told)) unpaired.set(key, [told]);
    }
    for (const item of output) {
      const reader = unpaired.get(keyOf(item))?.pop() ?? unpaired.get(keyOf({ type: item.type }))?.pop();
      this.finishItem(reader ?? this.add(item), item);
    }
    this.parts.closeAll();
  }
}
