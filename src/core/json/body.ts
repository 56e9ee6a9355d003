import type { ChatMessage } from '../chat.js';
import { BadRequest, decode } from './bytes.js';
import { Rope } from './rope.js';
import { type Member, type Outline, scan } from './scan.js';
import { asOneBuffer, asPackets, splice } from './splice.js';
import type { Trait } from './traits.js';
import { isObject, type JsonObject } from './value.js';

const BYTES_PER_TOKEN = 4;
const TOKENS_PER_MEDIA = 1000;
const LARGE_BODY = 16 * 1024;
const NO_EDITS: JsonObject = Object.freeze({});

/**
 * A request's JSON, kept as the bytes that came. Fields are parsed when asked for, and edits are
 * spliced in, so big integers, key order and unknown fields survive. Immutable, as are the values it gives.
 */
export class Body {
  private constructor(
    private readonly source: Rope,
    private readonly outline: Outline,
    private readonly edits: JsonObject,
    private readonly parsed: unknown[],
  ) {}

  static parse(given: Buffer | Rope): Body {
    const source = given instanceof Rope ? given : new Rope().add(given);
    const bytes = source.glimpse();
    if (withoutBom(bytes) === bytes) return new Body(source, scan(bytes), NO_EDITS, []);
    const rest = withoutBom(source.joined());
    return new Body(new Rope().add(rest), scan(rest), NO_EDITS, []);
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
    this.parsed[index] ??= this.source.read(start, end, decode);
    return this.parsed[index];
  }

  /** A field's JSON text, exactly as it came. */
  raw(name: string): string | undefined {
    if (this.isEdited(name)) return JSON.stringify(this.edits[name]);
    const member = this.outline.members[this.indexOf(name)];
    return member && this.source.read(member.start, member.end, textBetween);
  }

  /** Whether a field is a list with something in it, without parsing it. */
  hasItems(name: string): boolean {
    if (this.isEdited(name)) return Array.isArray(this.edits[name]) && this.edits[name].length > 0;
    const index = this.indexOf(name);
    return index >= 0 && (this.outline.members[index] as Member).hasItems;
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
    const source = this.source.joined();
    return this.edits === NO_EDITS ? source : asOneBuffer(source, splice(this.outline, this.edits));
  }

  /** The bytes to send: a large body in several parts, so that it need not be copied. */
  packets(): Buffer | Buffer[] {
    if (this.source.length < LARGE_BODY) return this.bytes();
    return asPackets(this.source, splice(this.outline, this.edits));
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

const textBetween = (bytes: Buffer, start: number, end: number) => bytes.toString('utf8', start, end);

/** Clients ignore a byte order mark, and `JSON.parse` does not. */
export function withoutBom(bytes: Buffer): Buffer {
  return bytes[0] === 0xef && bytes[1] === 0xbb && bytes[2] === 0xbf ? bytes.subarray(3) : bytes;
}
