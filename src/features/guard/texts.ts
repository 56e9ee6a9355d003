// Finds a caller's texts in the JSON itself, and not in a parsed prompt. A dialect or a field that the proxy does
// not know is then checked too, and a rewrite changes nothing but the texts.
import { isPacked, packSignature, unpackSignature } from '../../../providers/dialects/common/signatures.js';
import { packSummary, unpackSummary } from '../../../providers/dialects/responses/summary-item.js';
import { BadRequest, endOfString, parseJson, type Signature, type Steps } from '../../core/index.js';

const MAX_TEXTS = 100_000;
const TOKENS_A_STEP = 1024;

/**
 * Which values count as text in a part of a request:
 * - `request`: those that its fields' own zones say.
 * - `content`: every string, except in the fields that give a message its structure.
 * - `data`: every string and number, and keys that are not plain names. Tools' arguments are data.
 * - `settings`: only prose, such as a tool's description.
 * - `labels`: none.
 */
type Zone = 'request' | 'content' | 'data' | 'settings' | 'labels';

const INSTRUCTIONS = /^(?:system|instructions|system_?[iI]nstruction)$/;
const CONTENT =
  /^(?:messages|contents?|inputs?|prompt|negative_prompt|suffix|prediction|query|documents|texts|title)$/;
const INNER_REQUESTS = /^(?:requests|generate_?content_?request)$/i;
const LABELS = /^(?:model|user|safety_identifier|stop|stop_sequences)$/;
const DATA = /^(?:arguments|args|input|response|variables)$/;
const STRUCTURE =
  /^(?:role|type|id|name|namespace|status|phase|version|model|detail|format|effort|language|outcome|execution|signature|data|result|image|audio|url|tools|logprobs|cache_control|prompt_cache_breakpoint|mediaResolution|encrypted_\w+)$|_(?:id|name|type|label|code|signature|data|ur[li])$|[a-z](?:Id|Type|Signature|Uri)$/;
const PROSE = /\S +\S|\P{ASCII}/u;
const PLAIN_NAME = /^[a-z_$][\w$-]*$/i;

/** The request holds something that a model would read and that a guard cannot. */
export class Unreadable extends Error {}

/** Where a JSON value lies, and what it says. */
interface Span {
  readonly start: number;
  readonly end: number;
  readonly text: string;
  /** Set where the text is JSON itself, as a tool call's arguments are. */
  readonly inner?: Span[];
  /** Set where the JSON holds the text in an encoding of ours. */
  readonly pack?: (text: string) => string;
  /** It belongs to the conversation, and not to the instructions or the settings. */
  readonly isTurn?: boolean;
}

/** An object or a list that is open. A list's items have the name and the zone of the list. */
interface Level {
  readonly isObject: boolean;
  readonly zone: Zone;
  readonly parent?: Level;
  name: string;
  valueZone: Zone;
  isTurn: boolean;
  /** A number here is a token id. */
  holdsTokens: boolean;
  type?: string;
  /** Its `data`, which is media unless its `type` turns out to be text. */
  data?: Span;
}

/** The texts of one request. */
export class Texts {
  /** The instructions come first, since some guards look only at the last text. */
  readonly all: string[];
  private readonly leaves: Span[];

  private constructor(
    private readonly json: string,
    private readonly spans: Span[],
  ) {
    const ordered = [...spans.filter(({ isTurn }) => !isTurn), ...spans.filter(({ isTurn }) => isTurn)];
    this.leaves = ordered.flatMap(leavesOf);
    this.all = this.leaves.map(({ text }) => text);
  }

  static *in(json: string): Steps<Texts> {
    return new Texts(json, yield* spansIn(json, 'request', { left: MAX_TEXTS }));
  }

  /** The JSON with these texts in place of `all`. */
  replacedBy(texts: readonly string[]): string {
    const replacements = new Map(this.leaves.map((span, at) => [span, texts[at] as string]));
    return rewrite(this.json, this.spans, replacements);
  }
}

const leavesOf = (span: Span): Span[] => span.inner?.flatMap(leavesOf) ?? [span];

function rewrite(json: string, spans: readonly Span[], replacements: Map<Span, string>): string {
  let written = '';
  let copied = 0;
  for (const span of spans.toSorted((a, b) => a.start - b.start)) {
    const text = span.inner
      ? rewrite(span.text, span.inner, replacements)
      : (replacements.get(span) as string);
    if (text === span.text) continue;
    written += json.slice(copied, span.start) + JSON.stringify(span.pack?.(text) ?? text);
    copied = span.end;
  }
  return written + json.slice(copied);
}

function* spansIn(json: string, zone: Zone, room: { left: number }): Steps<Span[]> {
  const spans: Span[] = [];
  const add = (span: Span) => {
    if (span.text === '') return;
    if (--room.left < 0) throw new Unreadable(`over ${MAX_TEXTS} separate texts`);
    spans.push(span);
  };
  const tokens = /["{}[\],]|-?\d[\d.eE+-]*/g;
  let level: Level = { isObject: false, zone, name: '', valueZone: zone, isTurn: false, holdsTokens: false };
  let expectsKey = false;

  for (let count = 1, match = tokens.exec(json); match; match = tokens.exec(json), count++) {
    if (count % TOKENS_A_STEP === 0) yield;
    const { 0: token, index: start } = match;
    const { isTurn, valueZone, name } = level;
    if (token === '{' || token === '[') {
      level = opened(level, token === '{');
      expectsKey = level.isObject;
    } else if (token === '}' || token === ']') {
      if (level.type === 'text' && level.data) add(level.data);
      level = level.parent as Level;
    } else if (token === ',') {
      expectsKey = level.isObject;
    } else if (token !== '"') {
      if (level.holdsTokens) throw new Unreadable('token ids. Send the text itself');
      if (valueZone === 'data') add({ start, end: tokens.lastIndex, text: token, isTurn });
    } else {
      tokens.lastIndex = endOfString(json, start);
      const span = { start, end: tokens.lastIndex, text: decoded(json, start, tokens.lastIndex), isTurn };
      if (expectsKey) {
        if (level.zone === 'data' && !PLAIN_NAME.test(span.text)) add(span);
        enter(level, span.text);
        expectsKey = false;
      } else if (level.zone === 'content' && name === 'arguments' && parseJson(span.text) !== undefined) {
        add({ ...span, inner: yield* spansIn(span.text, 'data', room) });
      } else if (isSummary(level, span.text)) {
        add({ ...span, text: unpackSummary(span.text) as string, pack: packSummary });
      } else if (valueZone === 'settings' && holdsThoughts(span.text)) {
        add(yield* thoughtsIn(span, room));
      } else if (isText(span.text, valueZone)) add(span);
      else if (name === 'type') level.type = span.text;
      else if (name === 'data') level.data = span;
    }
  }
  return spans;
}

function opened(parent: Level, isObject: boolean): Level {
  const { name, valueZone, isTurn, holdsTokens } = parent;
  return {
    isObject,
    zone: valueZone,
    parent,
    name,
    valueZone,
    isTurn,
    holdsTokens: holdsTokens && !isObject,
  };
}

/** Moves on to an object's next field. */
function enter(level: Level, name: string): void {
  level.name = name;
  level.valueZone = zoneOf(name, level.zone);
  if (level.zone !== 'request') return;
  level.isTurn = CONTENT.test(name);
  level.holdsTokens = level.isTurn;
}

function zoneOf(name: string, around: Zone): Zone {
  if (around === 'content') return DATA.test(name) ? 'data' : STRUCTURE.test(name) ? 'settings' : 'content';
  if (around !== 'request') return around;
  if (CONTENT.test(name) || INSTRUCTIONS.test(name)) return 'content';
  return INNER_REQUESTS.test(name) ? 'request' : LABELS.test(name) ? 'labels' : 'settings';
}

/** The proxy unpacks a summary in an item of the input for the model to read, and a caller can pack any text so. */
const isSummary = ({ name, parent }: Level, text: string) =>
  name === 'encrypted_content' && parent?.parent?.zone === 'request' && unpackSummary(text) !== undefined;

/** Chat's signature is JSON that holds the reasoning itself, and another dialect's history has it packed. */
const holdsThoughts = (text: string) => isPacked(text) && unpackSignature(text, 'chat')?.dialect === 'chat';

function* thoughtsIn(span: Span, room: { left: number }): Steps<Span> {
  const signature = unpackSignature(span.text, 'chat') as Signature;
  const { value: text } = signature;
  // Decoding skips what is not base64, so words could hide there.
  if (/[^\w.-]/.test(span.text) || parseJson(text) === undefined) throw new Unreadable('a damaged signature');
  const pack = (value: string) => packSignature({ ...signature, value }, 'responses');
  return { ...span, text, inner: yield* spansIn(text, 'content', room), pack };
}

const isText = (text: string, zone: Zone) => (zone === 'settings' ? PROSE.test(text) : zone !== 'labels');

function decoded(json: string, start: number, end: number): string {
  const text = parseJson(json.slice(start, end));
  if (typeof text !== 'string')
    throw new BadRequest('The request body holds a string that is not valid JSON.');
  return text;
}
