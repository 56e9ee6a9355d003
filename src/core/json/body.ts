import type { Steps } from '../steps.js';
import { BadRequest, decode } from './bytes.js';
import { Rope } from './rope.js';
import { type Member, type Outline, scan } from './scan.js';
import { asOneBuffer, asPackets, serialiseList, splice } from './splice.js';
import { stringify } from './text.js';
import type { Trait } from './traits.js';
import { isObject, type JsonObject } from './value.js';

const BYTES_PER_TOKEN = 4;
const TOKENS_PER_MEDIA = 1000;
const LARGE_BODY = 16 * 1024;
const EXCERPT_BYTES = 256;
// Parsing blocks every other request, and its time goes by the number of values and not by their bytes.
export const MAX_PARSED_ENTRIES = 1_000_000;
/** A field this small is parsed however large the others are. */
const FEW_ENTRIES = 1000;
const NO_EDITS: JsonObject = Object.freeze({});

/** The bytes as they were received, which a body shares with its edited copies. */
interface Source {
  readonly bytes: Rope;
  readonly outline: Outline;
  parsed: unknown[];
  excerpt?: string;
}

function sourceOf(bytes: Rope): Source {
  const all = bytes.joined();
  if (withoutBom(all) !== all) return sourceOf(new Rope().add(withoutBom(bytes.joined())));
  return { bytes, outline: scan(all), parsed: [] };
}

const NOTHING = sourceOf(new Rope().add(Buffer.from('{}')));

/**
 * A request's JSON, kept as the bytes that came. Fields are parsed when asked for, and edits are
 * spliced in, so big integers, key order and unknown fields survive. It and its values are never changed.
 */
export class Body {
  /** True once `release` has freed the content. The body then reads as an empty object. */
  isReleased = false;
  private holders = 0;
  private isUnwanted = false;
  private derived: Map<unknown, unknown> | undefined;

  private constructor(
    private source: Source,
    private edits: JsonObject,
    private onRelease?: () => void,
  ) {}

  static parse(given: Buffer | Rope, onRelease?: () => void): Body {
    return new Body(sourceOf(given instanceof Rope ? given : new Rope().add(given)), NO_EDITS, onRelease);
  }

  static of(value: object): Body {
    return Body.parse(Buffer.from(stringify(value)));
  }

  /** A body that is not serialised until it is sent. Its fields may hold `Verbatim` values. */
  static lazy(fields: object): Body {
    return new Body(NOTHING, fields as JsonObject);
  }

  /** The fields, in order. */
  names(): string[] {
    const given = this.source.outline.members.map(({ name }) => name);
    return [...new Set([...given, ...Object.keys(this.edits)])].filter((name) => this.has(name));
  }

  has(name: string): boolean {
    return this.isEdited(name) ? this.edits[name] !== undefined : this.indexOf(name) >= 0;
  }

  get(name: string): unknown {
    if (this.isEdited(name)) return this.edits[name];
    const index = this.indexOf(name);
    if (index < 0) return undefined;
    const { bytes, outline, parsed } = this.source;
    const { start, end, entries } = outline.members[index] as Member;
    if (entries > FEW_ENTRIES && outline.entries > MAX_PARSED_ENTRIES)
      throw new BadRequest(
        `The request has over ${MAX_PARSED_ENTRIES} keys and list items, which is too many to translate or inspect.`,
      );
    parsed[index] ??= bytes.read(start, end, decode);
    return parsed[index];
  }

  /**
   * A field that decides access, and that every server must therefore read as we do. Servers differ on which of two
   * equal keys counts, and some ignore a key's case, so this throws `BadRequest` where either could matter.
   */
  unambiguous(name: string): unknown {
    const { members } = this.source.outline;
    const given = members.filter((member) => member.name.toLowerCase() === name);
    if (given.some((member) => member.name !== name) || (given.length > 1 && !this.isEdited(name)))
      throw new BadRequest(`"${name}" must be given once, in lower case.`);
    const value = this.get(name);
    if (given[0] && !this.isEdited(name) && keysIn(value) !== given[0].keys)
      throw new BadRequest(`An object in "${name}" has the same key twice.`);
    return value;
  }

  /** A field's JSON text, exactly as it came. */
  raw(name: string): string | undefined {
    if (this.isEdited(name)) return this.has(name) ? stringify(this.edits[name]) : undefined;
    const member = this.member(name);
    return member && this.source.bytes.read(member.start, member.end, textBetween);
  }

  /** The bytes of a field's JSON text. They are not copied, unless the field was edited. */
  view(name: string): Buffer | undefined {
    if (this.isEdited(name)) return this.has(name) ? Buffer.from(stringify(this.edits[name])) : undefined;
    const member = this.member(name);
    return member && this.source.bytes.joined().subarray(member.start, member.end);
  }

  /** Whether a field is a list with something in it, without parsing it. */
  hasItems(name: string): boolean {
    if (this.isEdited(name)) return Array.isArray(this.edits[name]) && this.edits[name].length > 0;
    return this.member(name)?.hasItems ?? false;
  }

  /** A field that must be a list of objects. */
  objects(name: string): readonly JsonObject[] {
    const items = this.get(name);
    if (Array.isArray(items) && items.every(isObject)) return items;
    throw new BadRequest(`"${name}" must be a list of objects.`);
  }

  /** A quick test for a trait. False is certain, while true means only that the body may have it. */
  mayHave(trait: Trait): boolean {
    const { traits, hasEscapedNames } = this.source.outline;
    return (traits & trait) !== 0 || hasEscapedNames || this.hasNewList;
  }

  /**
   * A quick search of the bytes, with no parsing. It looks for a key or a value of up to 28 characters, or a part of
   * one. False is certain, however it was spelt, while true means only that the body may hold it.
   */
  mayInclude(text: string): boolean {
    const { bytes, outline } = this.source;
    return outline.hasEscapedNames || this.hasNewList || bytes.joined().includes(text);
  }

  /** The prompt's tokens judged by its size alone, which costs nothing. */
  get roughTokens(): number {
    if (this.hasNewList) return this.derive(roughTokensOfEdited);
    const { mediaBytes, mediaCount, length } = this.source.outline;
    return Math.ceil(Math.max(0, length - mediaBytes) / BYTES_PER_TOKEN) + mediaCount * TOKENS_PER_MEDIA;
  }

  /** Memoises `read(this)`, so that each function reads a body once. */
  derive<T>(read: (body: Body) => T): T {
    this.derived ??= new Map();
    if (!this.derived.has(read)) this.derived.set(read, read(this));
    return this.derived.get(read) as T;
  }

  hasDerived(read: (body: Body) => unknown): boolean {
    return this.derived?.has(read) ?? false;
  }

  /** The length in bytes of the body as it was received. */
  get sourceLength(): number {
    return this.source.outline.length;
  }

  /**
   * The length of the body as it was received, and the end of each field, where a conversation has its newest words.
   * It tells requests apart for the price of a few short copies, and outlasts `release`.
   */
  get excerpt(): string {
    const { source } = this;
    if (source.excerpt === undefined) {
      const bytes = source.bytes.joined();
      source.excerpt = String(bytes.length);
      for (const { keyStart, end } of source.outline.members)
        source.excerpt += bytes.toString('latin1', Math.max(keyStart, end - EXCERPT_BYTES), end);
    }
    return source.excerpt;
  }

  /** A copy with these top-level fields set. `undefined` drops one. */
  with(edits: JsonObject): Body {
    return new Body(this.source, this.edits === NO_EDITS ? edits : { ...this.edits, ...edits });
  }

  bytes(): Buffer {
    const source = this.source.bytes.joined();
    return this.edits === NO_EDITS ? source : asOneBuffer(source, splice(this.source.outline, this.edits));
  }

  /** The bytes to send: a large body in several parts, so that it need not be copied. */
  packets(): Buffer | Buffer[] {
    const { bytes, outline } = this.source;
    if (this.edits === NO_EDITS && bytes.length < LARGE_BODY) return bytes.joined();
    const pieces = splice(outline, this.edits);
    const isLarge = bytes.length >= LARGE_BODY || pieces.some(Buffer.isBuffer);
    return isLarge ? asPackets(bytes, pieces) : asOneBuffer(bytes.joined(), pieces);
  }

  /**
   * Serialises the lists that edits have set, in steps, so that `packets` need not block the event loop to
   * do it.
   */
  *serialise(): Steps<void> {
    for (const value of Object.values(this.edits)) if (Array.isArray(value)) yield* serialiseList(value);
  }

  /** Keeps the bytes, and forgets what was parsed from them, which takes several times the room. */
  trim(): void {
    this.source.parsed = [];
    this.derived = undefined;
  }

  /** Puts off any release until the function that it returns is called. */
  retain(): () => void {
    this.holders++;
    return () => {
      this.holders--;
      if (this.isUnwanted) this.release();
    };
  }

  /**
   * Frees the content, once nothing retains it. A stream may stay open for minutes, and its history can be
   * megabytes.
   */
  release(): void {
    this.isUnwanted = true;
    if (this.holders > 0 || this.isReleased) return;
    this.isReleased = true;
    this.source = { ...NOTHING, excerpt: this.excerpt };
    this.edits = NO_EDITS;
    this.derived = undefined;
    this.onRelease?.();
    this.onRelease = undefined;
  }

  /**
   * True if an edit has set a list, such as the history. What the scan found in the original bytes may then
   * be out of date.
   */
  private get hasNewList(): boolean {
    return this.edits !== NO_EDITS && Object.values(this.edits).some(Array.isArray);
  }

  private isEdited(name: string): boolean {
    return this.edits !== NO_EDITS && Object.hasOwn(this.edits, name);
  }

  private member(name: string): Member | undefined {
    const index = this.indexOf(name);
    return index < 0 ? undefined : this.source.outline.members[index];
  }

  /** Of a repeated field the last counts, as in `JSON.parse`. */
  private indexOf(name: string): number {
    const { members } = this.source.outline;
    let index = members.length - 1;
    while (index >= 0 && (members[index] as Member).name !== name) index--;
    return index;
  }
}

function keysIn(value: unknown): number {
  if (typeof value !== 'object' || value === null) return 0;
  const inner = Object.values(value);
  return inner.reduce<number>((keys, each) => keys + keysIn(each), Array.isArray(value) ? 0 : inner.length);
}

const roughTokensOfEdited = (body: Body) => Body.parse(body.bytes()).roughTokens;
const textBetween = (bytes: Buffer, start: number, end: number) => bytes.toString('utf8', start, end);

/** The text of the value that these names lead to, in an object's valid JSON. */
export function textAt(json: string | undefined, ...names: string[]): string | undefined {
  const step = (text: string | undefined, name: string) => text && Body.parse(Buffer.from(text)).raw(name);
  return names.reduce(step, json);
}

/** Clients ignore a byte order mark, and `JSON.parse` does not. */
export function withoutBom(bytes: Buffer): Buffer {
  return bytes[0] === 0xef && bytes[1] === 0xbb && bytes[2] === 0xbf ? bytes.subarray(3) : bytes;
}
