import {
  type AnswerPart,
  isObject,
  type JsonObject,
  objectOr,
  objectsIn,
  type Prompt,
  partsOf,
  type Signature,
} from '../../../../src/core/index.js';
import { ALIVE, type PartEvents } from '../../common/part-events.js';
import { argumentsText, native, omit, stringOr, THOUGHT_FIELDS, textOf, thoughtsOf } from '../fields.js';
import { callSignature, detailsSignature } from '../signatures.js';
import { shortName, thoughtFieldName } from './translate.js';

const KNOWN_FIELDS = new Set(['role', 'content', 'refusal', 'tool_calls', ...THOUGHT_FIELDS]);
const OUTPUT_FIELDS = ['audio', 'images', 'function_call'];
const CALL_FIELDS = ['id', 'type', 'function', 'custom'];
const MAX_DETAILS_CHARACTERS = 8 * 2 ** 20;

const REFUSAL: AnswerPart = { kind: 'text', text: '', isRefusal: true };
const REASONING: AnswerPart = { kind: 'reasoning', text: '' };

const isSet = (value: unknown) => (Array.isArray(value) ? value.length > 0 : value != null && value !== '');

/** Some servers send both fields, and leave the one that does not apply empty. */
const isCustom = (call: JsonObject) => isObject(call.custom) && call.type !== 'function';

export const saysSomething = (delta: JsonObject): boolean =>
  ['content', 'refusal', 'tool_calls', ...OUTPUT_FIELDS].some((name) => isSet(delta[name])) ||
  thoughtsOf(delta) !== '';

/** A whole message, as one delta. */
export function asDelta(message: JsonObject): JsonObject {
  const calls = objectsIn(message.tool_calls).map((call, index) => ({ ...call, index }));
  return { ...message, role: 'assistant', tool_calls: calls.length > 0 ? calls : undefined };
}

const callIdsIn = ({ turns }: Prompt) =>
  new Set(turns.flatMap(({ parts }) => partsOf(parts, 'tool-call').map(({ id }) => id)));

interface Call {
  id: string;
  name: string;
  readonly first: JsonObject;
  isOpened: boolean;
}

/** Turns the first choice into parts, from its whole message or from its deltas. */
export class MessageReader {
  hasCalls = false;
  private calls: Map<unknown, Call> | undefined;
  /** `reasoning_details` that a caller of another dialect has yet to be given. */
  private details: JsonObject[] = [];
  private detailsCharacters = 0;
  /** For a translated request: the ids of the calls that the caller has already seen. */
  private readonly usedIds: Set<string> | undefined;

  constructor(
    private readonly events: PartEvents,
    private readonly model: string,
    prompt: Prompt | undefined,
    /** For a translated request: the names of its tools, by the names that they were offered under. */
    private readonly names = prompt && new Map(prompt.tools.map(({ name }) => [shortName(name), name])),
  ) {
    this.usedIds = prompt && callIdsIn(prompt);
  }

  read(said: JsonObject, logprobs: unknown, isWhole: boolean): void {
    const { events } = this;
    const thoughts = thoughtsOf(said);
    if (thoughts) {
      const field = THOUGHT_FIELDS.find((name) => said[name]);
      if (this.names && field === 'reasoning' && !events.isOpen('reasoning'))
        events.push({ kind: 'session-data', name: thoughtFieldName(this.model), text: field });
      events.say('reasoning', thoughts, { ...REASONING, native: native({ field }) });
    }
    if (this.names && said.reasoning_details) this.keepDetails(objectsIn(said.reasoning_details));
    const text = textOf(said.content);
    if (text && !events.isOpen('text')) this.signReasoning();
    events.say('text', text);
    if (said.refusal) events.say('refusal', textOf(said.refusal), REFUSAL);
    if (said.tool_calls) for (const call of objectsIn(said.tool_calls)) this.readCall(call, isWhole);
    this.readExtras(said, logprobs);
  }

  /** `mayGoOn` keeps open a call whose arguments are unfinished, since a finish reason can come before them. */
  close(mayGoOn = false): void {
    for (const call of this.calls?.values() ?? []) this.open(call);
    // Providers want a signature back only in a turn that has tool calls.
    if (this.hasCalls) this.signReasoning();
    if (mayGoOn) this.events.closeFinished();
    else this.events.closeAll();
  }

  private readExtras(said: JsonObject, logprobs: unknown): void {
    let delta: JsonObject | undefined;
    for (const name in said)
      if (!KNOWN_FIELDS.has(name) && isSet(said[name])) delta = { ...delta, [name]: said[name] };
    if (!delta && !logprobs) return;
    const isOutput = OUTPUT_FIELDS.some((name) => delta?.[name]);
    this.events.push({ kind: 'extra', native: native({ index: 0, delta: delta ?? {}, logprobs }), isOutput });
  }

  private readCall(delta: JsonObject, isWhole: boolean): void {
    const { name: given, arguments: args, input } = objectOr(isCustom(delta) ? delta.custom : delta.function);
    const [id, name, text] = [stringOr(delta.id), stringOr(given), argumentsText(args ?? input)];
    this.calls ??= new Map();
    let call = this.calls.get(delta.index);
    // Some servers give every call the same index, or none.
    const isAnother = name && (id && call?.id ? id !== call.id : delta.index === undefined);
    if (!call || isWhole || isAnother) {
      if (call) this.open(call);
      call = { id, name: '', first: delta, isOpened: false };
      this.calls.set(delta.index, call);
    }
    call.id ||= id;
    if (name !== call.name) call.name += name;
    // A name may come late, or in pieces.
    if (isWhole || text || (this.names?.has(call.name) ?? (call.name && (args ?? input) === '')))
      this.open(call);
    else this.events.push(ALIVE);
    this.events.delta(call, text);
    if (isWhole) this.events.close(call);
  }

  private open(call: Call): void {
    if (call.isOpened) return;
    call.isOpened = this.hasCalls = true;
    const { name, first } = call;
    // Some models number their calls afresh in each turn. A call with no id gets a new one from the caller's writer.
    const id = this.usedIds?.has(call.id) ? '' : call.id;
    this.usedIds?.add(call.id);
    this.signReasoning();
    const signature = callSignature(first);
    if (signature) this.sign({}, signature);
    this.events.open(call, {
      kind: 'tool-call',
      id,
      name: this.names?.get(name) ?? name,
      text: '',
      isFreeform: isCustom(first) || undefined,
      native: native(omit(first, CALL_FIELDS)),
    });
  }

  /** A detail streams as pieces of text under one index, and its signature comes last. */
  private keepDetails(pieces: JsonObject[]): void {
    this.detailsCharacters += JSON.stringify(pieces).length;
    if (this.detailsCharacters > MAX_DETAILS_CHARACTERS) this.details = [];
    else for (const piece of pieces) this.keepDetail(piece);
  }

  private keepDetail(piece: JsonObject): void {
    const last = this.details.at(-1);
    const field = piece.type === 'reasoning.summary' ? 'summary' : 'text';
    if (!last || last.type !== piece.type || last.index !== piece.index || last.signature || piece.data)
      this.details.push({ ...piece });
    else Object.assign(last, piece, { [field]: stringOr(last[field]) + stringOr(piece[field]) });
  }

  private signReasoning(): void {
    if (this.details.some(({ signature, data }) => signature || data))
      this.sign(
        this.events.isOpen('reasoning') ? 'reasoning' : {},
        detailsSignature(this.details, this.model),
      );
    if (this.details.length > 0) this.details = [];
  }

  private sign(key: unknown, signature: Signature): void {
    if (!this.events.isOpen(key)) this.events.open(key, REASONING);
    this.events.close(key, { signature });
  }
}
