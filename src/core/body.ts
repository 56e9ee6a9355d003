import type { ChatMessage } from './chat.js';
import { isObject, type JsonObject } from './json.js';
import { BadRequest, decode, type Member, type Outline, scan, type Trait } from './scan.js';

const BYTES_PER_TOKEN = 4;
const TOKENS_PER_MEDIA = 1000;
const LONGEST_EMPTY_LIST = 24;
const NO_EDITS: JsonObject = Object.freeze({});

/**
 * A request's JSON, kept as the bytes that came. Fields are parsed when asked for, and edits are
 * spliced in, so big integers, key order and unknown fields survive. Immutable, as are the values it gives.
 */
export class Body {
  private constructor(
    private readonly source: Buffer,
    private readonly outline: Outline,
    private readonly edits: JsonObject,
    private readonly parsed: unknown[],
  ) {}

  static parse(bytes: Buffer): Body {
    const source = withoutBom(bytes);
    return new Body(source, scan(source), NO_EDITS, []);
  }

  static of(value: object): Body {
    return Body.parse(Buffer.from(JSON.stringify(value)));
  }

  /** The fields, in order. */
  names(): string[] {
    const names = new Set([...this.outline.members.map(({ name }) => name), ...Object.keys(this.edits)]);
    return [...names].filter((name) => this.has(name));
  }

  has(name: string): boolean {
    return this.isEdited(name) ? this.edits[name] !== undefined : this.indexOf(name) >= 0;
  }

  get(name: string): unknown {
    if (this.isEdited(name)) return this.edits[name];
    const index = this.indexOf(name);
    if (index < 0) return undefined;
    const { start, end } = this.outline.members[index] as Member;
    this.parsed[index] ??= decode(this.source, start, end);
    return this.parsed[index];
  }

  /** A field's JSON text, exactly as it came. */
  raw(name: string): string | undefined {
    if (this.isEdited(name)) return JSON.stringify(this.edits[name]);
    const member = this.outline.members[this.indexOf(name)];
    return member && this.source.toString('utf8', member.start, member.end);
  }

  /** Whether a field is a list with something in it. A long one is not parsed. */
  hasItems(name: string): boolean {
    const member = this.isEdited(name) ? undefined : this.outline.members[this.indexOf(name)];
    if (member && member.end - member.start > LONGEST_EMPTY_LIST) return this.source[member.start] === 0x5b;
    const value = this.get(name);
    return Array.isArray(value) && value.length > 0;
  }

  /** The history. Only that each message is an object has been checked. */
  get messages(): readonly ChatMessage[] {
    const messages = this.get('messages');
    if (Array.isArray(messages) && messages.every(isObject)) return messages as ChatMessage[];
    throw new BadRequest('"messages" must be a list of objects.');
  }

  /** The caller's limit on the answer's tokens, under either of its names. */
  get maxTokens(): number | undefined {
    const limit = this.get('max_completion_tokens') ?? this.get('max_tokens');
    return typeof limit === 'number' ? limit : undefined;
  }

  /** How many answers are asked for. */
  get choices(): number {
    const n = this.get('n');
    return typeof n === 'number' && n > 1 ? n : 1;
  }

  /** False when the history surely lacks the trait. */
  mayHave(trait: Trait): boolean {
    return (this.outline.traits & trait) !== 0 || this.isEdited('messages');
  }

  /** The prompt's tokens judged by its size alone, which costs nothing. */
  get roughTokens(): number {
    if (this.isEdited('messages')) return Body.parse(this.bytes()).roughTokens;
    const { mediaBytes, mediaCount } = this.outline;
    const textBytes = Math.max(0, this.source.length - mediaBytes);
    return Math.ceil(textBytes / BYTES_PER_TOKEN) + mediaCount * TOKENS_PER_MEDIA;
  }

  /** A copy with these top-level fields set. `undefined` drops one. */
  with(edits: JsonObject): Body {
    const merged = this.edits === NO_EDITS ? edits : { ...this.edits, ...edits };
    return new Body(this.source, this.outline, merged, this.parsed);
  }

  bytes(): Buffer {
    const { source, edits } = this;
    if (edits === NO_EDITS) return source;
    const pieces: Piece[] = [];
    let copied = 0;
    let previousEnd = 0;
    let anyKept = false;
    for (const { name, keyStart, start, end } of this.outline.members) {
      if (!anyKept && previousEnd > 0) copied = keyStart;
      if (!this.isEdited(name)) {
        anyKept = true;
      } else if (edits[name] === undefined) {
        // A dropped field takes the comma before it, or the one after it if it led the object.
        pieces.push([copied, anyKept ? previousEnd : keyStart]);
        copied = end;
      } else {
        pieces.push([copied, start], JSON.stringify(edits[name]));
        copied = end;
        anyKept = true;
      }
      previousEnd = end;
    }
    const tail = previousEnd || source.indexOf('{') + 1;
    pieces.push([copied, tail]);
    for (const name in edits) {
      if (edits[name] === undefined || this.indexOf(name) >= 0) continue;
      pieces.push(`${anyKept ? ',' : ''}${JSON.stringify(name)}:${JSON.stringify(edits[name])}`);
      anyKept = true;
    }
    pieces.push([tail, source.length]);
    return assemble(source, pieces);
  }

  private isEdited(name: string): boolean {
    return this.edits !== NO_EDITS && Object.hasOwn(this.edits, name);
  }

  /** Of a repeated field the last counts, as in `JSON.parse`. */
  private indexOf(name: string): number {
    const { members } = this.outline;
    let index = members.length - 1;
    while (index >= 0 && (members[index] as Member).name !== name) index--;
    return index;
  }
}

/** Clients ignore a byte order mark, and `JSON.parse` does not. */
export function withoutBom(bytes: Buffer): Buffer {
  return bytes[0] === 0xef && bytes[1] === 0xbb && bytes[2] === 0xbf ? bytes.subarray(3) : bytes;
}

/** New text, or a range of the source. */
type Piece = string | [start: number, end: number];

function assemble(source: Buffer, pieces: Piece[]): Buffer {
  let size = 0;
  for (const piece of pieces)
    size += typeof piece === 'string' ? Buffer.byteLength(piece) : piece[1] - piece[0];
  const bytes = Buffer.allocUnsafe(size);
  let at = 0;
  for (const piece of pieces) {
    at += typeof piece === 'string' ? bytes.write(piece, at) : source.copy(bytes, at, piece[0], piece[1]);
  }
  return bytes;
}
